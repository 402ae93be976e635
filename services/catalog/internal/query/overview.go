package query

import (
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Overview returns the coverage of each scan and namespace, and the gaps that a search of all namespaces would have.
func (v *View) Overview() catalogapi.Overview {
	return catalogapi.Overview{Scans: v.ScansOf(""), Namespaces: coverageByNamespace(v.used), Gaps: v.gaps}
}

func (s *visibleScan) summary() catalogapi.Scan {
	var images []catalogapi.Image
	for _, image := range s.images {
		if image.InScope {
			images = append(images, image.Image)
		}
	}
	if s.shared {
		return s.sharedSummary(images)
	}
	return inventory.SummarizeScan(s.NamespaceScan, images, s.staleMessage)
}

// sharedSummary describes a shared scan as if the caller's images were all that it has. The state and the counts in its
// status would reveal how the other namespaces are doing.
func (s *visibleScan) sharedSummary(images []catalogapi.Image) catalogapi.Scan {
	own := inventory.SummarizeScan(&kusari.NamespaceScan{}, images, "")
	summary := catalogapi.Scan{
		Namespace:     s.Namespace,
		Name:          s.Name,
		Message:       hiddenMessage,
		Blocked:       s.Blocked,
		Stale:         s.staleMessage != "",
		Suspended:     s.Spec.Suspend,
		Warnings:      s.warnings(),
		Coverage:      own.Coverage,
		LastCompleted: s.Status.LastScanCompletedAt,
		NextRun:       s.Status.NextScheduledScanAt,
		Failures:      own.Failures,
		Waiting:       own.Waiting,
	}
	summary.Run = kusari.ImageCounts{
		Total:   int32(own.Images),
		Scanned: int32(max(own.Images-len(own.Failures)-own.Waiting, 0)),
		Failed:  int32(len(own.Failures)),
		Pending: int32(own.Waiting),
	}

	switch {
	case s.Blocked:
		summary.Reason = s.blockedReason.Reason
	case own.Images == 0:
		summary.Reason = kusari.ReasonNoImagesInScope
	case own.Waiting > 0:
		summary.Reason = kusari.ReasonScanning
	case len(own.Failures) > 0:
		summary.Reason = kusari.ReasonScanFailed
	default:
		summary.Reason = kusari.ReasonScanCompleted
	}
	return summary
}

func coverageByNamespace(images []*usedImage) []catalogapi.Namespace {
	imagesByNamespace := map[string][]catalogapi.Image{}
	for _, image := range images {
		for _, workload := range image.Workloads {
			listed := imagesByNamespace[workload.Namespace]
			alreadyListed := len(listed) > 0 && listed[len(listed)-1].ID == image.ID
			if !alreadyListed {
				imagesByNamespace[workload.Namespace] = append(listed, image.Image)
			}
		}
	}

	namespaces := make([]catalogapi.Namespace, 0, len(imagesByNamespace))
	for _, name := range slices.Sorted(maps.Keys(imagesByNamespace)) {
		coverage := inventory.CoverageOf(imagesByNamespace[name])
		namespaces = append(namespaces, catalogapi.Namespace{Name: name, Coverage: coverage})
	}
	return namespaces
}

// ScansOf returns the scans of the Overview that target a namespace, or all of them for "". It is never nil.
func (v *View) ScansOf(namespace string) []catalogapi.Scan {
	scans := []catalogapi.Scan{}
	for _, scan := range v.scans {
		if !scan.isAnonymous() && (namespace == "" || scan.Targets(v.requestedNamespaces(namespace)[0])) {
			scans = append(scans, scan.summary())
		}
	}
	return scans
}
