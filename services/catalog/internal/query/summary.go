package query

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// Summary is the images, workloads and findings of a question, counted in every way that the web page shows.
type Summary struct {
	*summary.Inventory
	// Verdict is as for Vulns.
	catalogapi.Verdict
	Gaps     catalogapi.Gaps
	Matching catalogapi.Matching
	// Excepted counts the findings that an exception covers in any workload.
	Excepted int
	// Findings returns them with the most urgent first. It includes those that are only excepted.
	Findings func() []*summary.Finding
}

// Summarize is like Vulns, for a request that names no advisory and may match far more findings than could be listed.
func (v *View) Summarize(ctx context.Context, request catalogapi.FindingsQuery) (*Summary, error) {
	return memoized(ctx, v, "summary", request, func(ctx context.Context) (*Summary, error) {
		if !request.IsZero() {
			return v.summarizePast(ctx, request)
		}
		in, err := v.ask(request, v.catalog.Findings.Snapshot())
		if err != nil {
			return nil, err
		}
		return v.summarize(in), nil
	})
}

// currentInventory is the Inventory of images that are in use.
type currentInventory struct {
	*summary.Inventory
	// uses has those of each image of the selection. They are in the order of its workloads, and end with one more if
	// not all are listed.
	uses [][]summary.Use
}

func inventoryOf(s *selection) currentInventory {
	inv := currentInventory{Inventory: summary.NewInventory(), uses: make([][]summary.Use, len(s.images))}
	for i, used := range s.images {
		image := s.shown(used)
		for j := range image.Workloads {
			inv.uses[i] = append(inv.uses[i], inv.Add(image, &image.Workloads[j]))
		}
		if len(image.Workloads) == 0 || image.UnlistedWorkloads() > 0 {
			inv.uses[i] = append(inv.uses[i], inv.Add(image, nil))
		}
	}
	for _, entry := range slices.Concat(s.gaps.UnscannedWorkloads, s.gaps.UnconfirmedWorkloads) {
		inv.AddUnscanned(&catalogapi.Workload{Workload: entry.Workload}, entry.Image)
	}
	return inv
}

func (v *View) summarize(in *inquiry) *Summary {
	inv := inventoryOf(in.selection)
	in.addGapsTo(inv)
	if len(in.result.BlockedScans) > 0 {
		v.addBlockedScans(inv.Inventory)
	}

	var occurrences summary.Collector
	in.Visit(func(image int, found []exposure.Occurrence) {
		for i := range found {
			occurrences.Add(&found[i], in.Images[image].Workloads, inv.uses[image])
		}
	})
	return newSummary(inv.Inventory, occurrences.Found(), &in.result)
}

const filesUnreadable = "The scanner could not read some of its files."

func (in *inquiry) addGapsTo(inv currentInventory) {
	messages := map[*usedImage]string{}
	for key, images := range in.matchGaps {
		for _, image := range images {
			if couldHideFinding(key.kind) && (messages[image] == "" || key.message < messages[image]) {
				messages[image] = key.message
			}
		}
	}
	for i, image := range in.selection.images {
		message := cmp.Or(messages[image], image.gap())
		for j := 0; j < len(inv.uses[i]) && message != ""; j++ {
			inv.AddGap(inv.uses[i][j], message)
		}
	}
}

// gap says what could hide a finding in an image that has been searched and matched, or returns "".
func (u *usedImage) gap() string {
	switch {
	case slices.ContainsFunc(u.documents, func(d *index.Document) bool { return len(d.Unreadable) > 0 }):
		return filesUnreadable
	case len(u.movedTags) > 0:
		return "Its tag now points to an image that has not been scanned yet."
	}
	return ""
}

// addBlockedScans marks the workloads that may have changed since their scan last saw them.
func (v *View) addBlockedScans(inv *summary.Inventory) {
	isBlocked := map[string]bool{}
	for name := range inv.Namespaces {
		isBlocked[name] = len(v.scopeGapsOf(name).BlockedScans) > 0
	}
	inv.AddGapWhere("Its scan is blocked, so the workload may run another image now.", func(w *summary.Workload) bool {
		return w != nil && isBlocked[w.Namespace]
	})
}

// databaseGap says why a database could miss a finding in any image, or returns "".
func databaseGap(matching *catalogapi.Matching) string {
	switch {
	case matching.Database == nil:
		return "There is no vulnerability database."
	case matching.Stale:
		return "The vulnerability database is out of date."
	case matching.Database.Sample:
		return "The vulnerability database is a sample."
	}
	return ""
}

func couldHideFinding(kind catalogapi.MatchGapKind) bool { return kind != catalogapi.GapSBOMImprecise }

// newSummary takes a result that lacks the findings and the verdict.
func newSummary(inv *summary.Inventory, found []summary.Found, result *catalogapi.FindingsResult) *Summary {
	if gap := databaseGap(&result.Matching); gap != "" {
		inv.AddGapWhere(gap, func(*summary.Workload) bool { return true })
	}
	findings := inv.CountFindings(found)
	s := &Summary{Inventory: inv, Gaps: result.Gaps, Matching: result.Matching}
	for _, finding := range findings {
		if len(finding.Exceptions) > 0 {
			s.Excepted++
		}
	}
	result.Excepted = s.Excepted
	s.Verdict = inventory.DecideFindings(inv.Affected(), result)
	s.Findings = sync.OnceValue(func() []*summary.Finding { return summary.ByUrgency(findings) })
	return s
}

// Now returns the time on the catalog's clock.
func (v *View) Now() time.Time { return v.catalog.Clock.Now() }

// ReleaseNamespace returns the namespace whose exceptions cover every workload.
func (v *View) ReleaseNamespace() string { return v.catalog.Namespace }

// Running returns the images and workloads of a request, without their findings.
func (v *View) Running(ctx context.Context, request catalogapi.FindingsQuery) (*summary.Inventory, error) {
	return memoized(ctx, v, "running", request, func(context.Context) (*summary.Inventory, error) {
		if request.IsZero() {
			s, err := v.selectImages(request)
			if err != nil {
				return nil, err
			}
			return inventoryOf(s).Inventory, nil
		}
		s, err := v.past().selectRuns(request, past.Request{})
		if err != nil {
			return nil, err
		}
		return inventoryOfRuns(s.Selection)
	})
}
