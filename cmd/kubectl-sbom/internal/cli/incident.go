package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// incidentReport is what affected -o markdown prints. It must make sense to a reader who did not see the command.
type incidentReport struct {
	// query names the advisory, also if the question was an OSV record.
	query  catalogapi.FindingsQuery
	result *catalogapi.FindingsResult
	now    time.Time
	out    markdown
}

func (r *incidentReport) render() string {
	r.out.heading(1, "Exposure to "+r.query.Advisory)
	r.out.paragraph("Verdict", string(r.result.Answer)+". "+strings.TrimPrefix(r.result.Summary, "Not certain. "))
	r.out.list(
		listItem{"Question", r.question()},
		listItem{"Time", r.timeText()},
		listItem{"Generated", rangeText(catalogapi.TimeRange{From: r.now, To: r.now}) + ", by Stocktake " + buildinfo.Get()},
		listItem{"Vulnerability database", r.databaseText()},
	)

	if len(r.result.Windows) > 0 {
		r.addWindows()
	} else if len(r.result.Findings) > 0 {
		r.addWorkloads()
	}
	r.addReasons("What is missing", r.result.Missing)
	if len(r.result.Missing) == 0 {
		r.out.paragraph("", "Nothing is missing that could hide an affected workload.")
	}
	if len(r.result.Notes) > 0 {
		r.addReasons("Notes", r.result.Notes)
	}
	for i := range r.result.Advisories {
		r.addAdvisory(&r.result.Advisories[i])
	}
	return r.out.String()
}

func (r *incidentReport) question() string {
	text := "the workloads that " + r.query.Advisory + " affects, in all namespaces"
	if r.query.Namespace != "" {
		text = strings.TrimSuffix(text, "all namespaces") + "the namespace " + r.query.Namespace
	}
	if r.query.Owner != "" {
		text += ", of the owner " + r.query.Owner
	}
	if r.query.InScope {
		text += ", among what the scans are meant to cover"
	}
	if r.query.Excepted {
		text += ", including those that an exception covers"
	}
	return text
}

func (r *incidentReport) timeText() string {
	if r.result.Time == nil {
		return "what runs now"
	}
	return rangeText(*r.result.Time)
}

func (r *incidentReport) databaseText() string {
	database := r.result.Matching.Database
	switch {
	case r.result.FromRecord:
		return "not used, because the question gave an OSV record"
	case database == nil:
		return "none"
	}
	return fmt.Sprintf("built at %s (%s old), from %s",
		zonedTime(database.Built.Time), duration.HumanDuration(max(r.now.Sub(database.Built.Time), 0)), database.Source)
}

func (r *incidentReport) addWindows() {
	r.out.heading(2, "Windows")
	r.out.paragraph("", "A window is a time during which a workload ran an affected package without a break. It is "+
		"shown whole, even if the question covers only a part of it. First known is when Stocktake first had both the "+
		"SBOM and the advisory.")
	if slices.ContainsFunc(r.result.Windows, func(w catalogapi.Window) bool { return len(w.UncertainPackages) > 0 }) {
		r.out.paragraph("", "A package is marked as possible if its version could not be compared with the advisory.")
	}
	if slices.ContainsFunc(r.result.Windows, func(w catalogapi.Window) bool { return !w.ScannedByTag.IsZero() }) {
		r.out.paragraph("", "By tag means that no pod confirmed the digest of an image, so the workload may have run "+
			"another than the one that was scanned.")
	}
	r.out.table(r.withException("Exception", "Namespace", "Workload", "Containers", "Owner", "Packages", "Fixed in",
		"First ran", "First known", "Stopped", "Duration", "Images")...)
	for _, w := range r.result.Windows {
		images := w.FirstImage
		if w.ImageCount > 1 {
			images = fmt.Sprintf("%d images, from %s to %s", w.ImageCount, w.FirstImage, w.LastImage)
		}
		if !w.ScannedByTag.IsZero() {
			images += " (by tag, scanned at " + zonedTime(w.ScannedByTag) + ")"
		}
		r.out.row(r.withException(w.Exception, inventory.NamespaceText(w.Namespace, w.NamespaceDeleted), w.Workload,
			strings.Join(w.Containers, ", "), strings.Join(w.Owners, ", "), strings.Join(windowPackages(&w), ", "),
			strings.Join(w.FixedIn, ", "), zonedTime(w.From), zonedTime(w.FirstKnown), endText(w.Period, zonedTime),
			durationText(w.Period, r.now), images)...)
	}
}

func (r *incidentReport) addWorkloads() {
	r.out.heading(2, "Affected workloads")
	r.out.table(r.withException("Exception", "Namespace", "Workload", "Containers", "Owner", "Package", "Installed",
		"Fixed in", "Path", "First known", "Image", "Digest")...)
	for row := range r.result.Rows() {
		r.out.row(r.withException(exceptionText(row.Exception), row.Namespace, row.Workload,
			strings.Join(row.Containers, ", "), row.Owner, row.Package, installedText(&row), fixText(row.Fix), row.Path,
			zonedTime(row.FirstSeen.Time), imageText(row.RefsText(), row.ScannedByTag), row.Digest)...)
	}
}

// withException adds the exception after the cells, if the result lists excepted findings.
func (r *incidentReport) withException(exception string, cells ...string) []string {
	if r.result.ListsExcepted {
		return append(cells, exception)
	}
	return cells
}

func (r *incidentReport) addReasons(heading string, reasons []catalogapi.Reason) {
	r.out.heading(2, heading)
	var items []listItem
	for _, reason := range reasons {
		items = append(items, listItem{text: reason.Message})
	}
	if len(items) > 0 {
		r.out.list(items...)
	}
}

func (r *incidentReport) addAdvisory(advisory *catalogapi.Advisory) {
	exploited := "no"
	if database := r.result.Matching.Database; advisory.KnownExploited {
		exploited = "yes"
	} else if database == nil || database.NoKEV {
		exploited = "no data"
	}
	severity := string(cmp.Or(advisory.Severity, catalogapi.SeverityUnknown))
	if advisory.CVSS > 0 {
		severity += ", CVSS " + strconv.FormatFloat(advisory.CVSS, 'f', 1, 64)
	}

	r.out.heading(2, "Advisory "+advisory.ID)
	r.out.list(
		listItem{"Other names", strings.Join(advisory.Aliases, ", ")},
		listItem{"Severity", severity},
		listItem{"Known to be exploited (KEV)", exploited},
		listItem{"EPSS", cmp.Or(epssText(advisory.EPSS), "no score")},
		listItem{"Source", advisory.Source},
		listItem{"URL", advisory.URL},
		listItem{"Description", advisory.Description},
	)
}
