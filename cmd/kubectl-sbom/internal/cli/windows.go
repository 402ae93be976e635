package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// printWindows prints a row for each time during which a workload was affected.
func (a *app) printWindows(result *catalogapi.FindingsResult) error {
	t := a.newTable("NAMESPACE", "WORKLOAD", "~CONTAINERS", "~OWNER", "~PACKAGES", "FIRST RAN", "FIRST KNOWN", "STOPPED",
		"DURATION", wideUnless(result.ListsExcepted, "EXCEPTION"), "+FIXED", "+IMAGES", "+FIRST IMAGE", "+LAST IMAGE")
	t.limitOnTerminal(maxTerminalRows)

	now := time.Now()
	for _, w := range result.Windows {
		firstRan, stopped := periodCells(&w.Period)
		t.addRow(namespaceText(w.Namespace, w.NamespaceDeleted), w.Workload, strings.Join(w.Containers, ","),
			strings.Join(w.Owners, ","), strings.Join(w.Packages, ","), firstRan, cellTime(w.FirstKnown), stopped,
			durationText(w.Period, now), w.Exception, strings.Join(w.FixedIn, ","), strconv.Itoa(w.ImageCount),
			w.FirstImage, w.LastImage)
	}
	return a.flushAndCount(t)
}
