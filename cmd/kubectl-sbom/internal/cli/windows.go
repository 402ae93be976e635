package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// printWindows prints a row for each time during which a workload was affected.
func (a *app) printWindows(result *catalogapi.FindingsResult) error {
	// MATCH repeats the mark in PACKAGES, because a terminal may cut that off.
	isMarked := slices.ContainsFunc(result.Windows, func(w catalogapi.Window) bool { return windowMatchText(&w) != "" })
	t := a.newTable("NAMESPACE", "WORKLOAD", "~CONTAINERS", "~OWNER", "~PACKAGES", onlyIf(isMarked, "MATCH"),
		"FIRST RAN", "FIRST KNOWN", "STOPPED", "DURATION", wideUnless(result.ListsExcepted, "EXCEPTION"),
		"+FIXED", "+IMAGES", "+FIRST IMAGE", "+LAST IMAGE")
	t.limitOnTerminal(maxTerminalRows)

	now := time.Now()
	for _, w := range result.Windows {
		firstRan, stopped := periodCells(&w.Period)
		t.addRow(inventory.NamespaceText(w.Namespace, w.NamespaceDeleted), w.Workload, strings.Join(w.Containers, ","),
			strings.Join(w.Owners, ","), strings.Join(windowPackages(&w), ","), windowMatchText(&w),
			firstRan, cellTime(w.FirstKnown), stopped, durationText(w.Period, now), w.Exception,
			strings.Join(w.FixedIn, ","), strconv.Itoa(w.ImageCount), w.FirstImage, w.LastImage)
	}
	return a.flushAndCount(t)
}

// windowPackages marks the packages that are only possibly affected.
func windowPackages(w *catalogapi.Window) []string {
	packages := slices.Clone(w.Packages)
	for i, name := range packages {
		if slices.Contains(w.UncertainPackages, name) {
			packages[i] += " (possible)"
		}
	}
	return packages
}

// windowMatchText says why a window is not certain. It is "" if it is.
func windowMatchText(w *catalogapi.Window) string {
	var marks []string
	switch len(w.UncertainPackages) {
	case 0:
	case len(w.Packages):
		marks = append(marks, "possible")
	default:
		marks = append(marks, "partly possible")
	}
	if !w.ScannedByTag.IsZero() {
		marks = append(marks, "by tag")
	}
	return strings.Join(marks, ", ")
}
