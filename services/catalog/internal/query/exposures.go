package query

import (
	"maps"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
)

// Exposures is what each namespace is exposed to, for events and metrics. It is not safe for concurrent use.
type Exposures struct {
	// Matching describes the database. It has no gaps.
	Matching catalogapi.Matching
	// Namespaces lists, sorted, the namespaces that exist or have a workload.
	Namespaces []string
	// NextExpiry is when the next exception expires, or zero if none will.
	NextExpiry time.Time

	view     *View
	snapshot *findings.Snapshot
	now      time.Time
	// images is keyed by namespace, and unlisted holds the images whose workloads could be in any.
	images   map[string][]*usedImage
	unlisted []*usedImage
}

// NamespaceExposures is what one namespace is exposed to.
type NamespaceExposures struct {
	// Exposures is sorted by name. It includes those that are excepted.
	Exposures []*exposure.Exposure
	// Complete is true if a vulnerability that is not in Exposures has gone: the namespace has been deleted, or a current
	// scan targets it and every image in it has been matched against the current database. The gaps that more scanning
	// and matching would not close, such as a distribution's end of life, do not count.
	Complete bool
	// PartlyCovered is true if the scans select only some of the namespace's workloads. Complete is about those.
	PartlyCovered bool
	// Terminating is true while the namespace is being deleted.
	Terminating bool
}

// Exposures returns the exposures at this moment. Call it on the view of a caller who may see everything.
func (v *View) Exposures() *Exposures {
	e := &Exposures{view: v, snapshot: v.catalog.Findings.Snapshot(), now: v.catalog.Clock.Now()}
	e.Matching, e.NextExpiry = e.snapshot.Matching(e.now), v.exceptions.NextExpiry(e.now)

	e.images = make(map[string][]*usedImage, len(v.state.Namespaces))
	for _, namespace := range v.state.Namespaces {
		e.images[namespace.Name] = nil
	}
	for _, image := range v.used {
		for i, w := range image.Workloads {
			if i == 0 || w.Namespace != image.Workloads[i-1].Namespace {
				e.images[w.Namespace] = append(e.images[w.Namespace], image)
			}
		}
		if image.UnlistedWorkloads() > 0 {
			e.unlisted = append(e.unlisted, image)
		}
	}
	e.Namespaces = slices.Sorted(maps.Keys(e.images))
	return e
}

// In works out the exposures of a namespace, which need not exist. Those of a whole cluster would take much memory.
func (e *Exposures) In(namespace string) NamespaceExposures {
	v, images := e.view, e.images[namespace]
	s := &selection{images: images, gaps: v.gapsOf(images, namespace), keeps: inNamespace(namespace)}
	in := v.newInquiry(catalogapi.FindingsQuery{Namespace: namespace}, s)
	in.Now = e.now
	for i := range in.Images {
		// Workloads that are not listed make the view incomplete, and are not known to be in this namespace.
		if image := &in.Images[i]; image.UnlistedWorkloads() > 0 {
			listed := *image.Image
			listed.WorkloadCount = int32(len(listed.Workloads))
			image.Image = &listed
		}
	}
	in.readReports(e.snapshot)

	object := v.namespace(namespace)
	isGone := v.seesAllNamespaces() && object == nil
	isDeleted := isGone && len(images) == 0
	isComplete := len(e.unlisted) == 0 && isFullyScanned(&s.gaps) && isFullyMatched(&in.result.Matching)
	return NamespaceExposures{
		Exposures:     in.Exposures(),
		Complete:      isDeleted || isComplete,
		PartlyCovered: !isDeleted && len(s.gaps.PartlyCovered) > 0,
		Terminating:   isGone || object != nil && object.DeletionTimestamp != nil,
	}
}

func isFullyScanned(gaps *catalogapi.Gaps) bool {
	return gaps.Unsearched == 0 && len(gaps.BlockedScans) == 0 && len(gaps.UncoveredNamespaces) == 0 &&
		len(gaps.MovedTags) == 0 && len(gaps.UnscannedWorkloads) == 0 &&
		!slices.ContainsFunc(gaps.ScanProblems, catalogapi.ScanProblem.CouldHideMatch)
}

func isFullyMatched(matching *catalogapi.Matching) bool {
	return matching.Database != nil && !slices.ContainsFunc(matching.Gaps, func(gap catalogapi.MatchGap) bool {
		return gap.Kind == catalogapi.GapNotMatched || gap.Kind == catalogapi.GapMatcherError
	})
}
