package query

import (
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Overview returns the coverage of each scan and namespace, and the gaps that a search of all namespaces would have.
func (v *View) Overview() catalogapi.Overview {
	images, gaps := v.imagesAndGaps("")
	return catalogapi.Overview{
		Scans:      v.scanSummaries(),
		Namespaces: coverageByNamespace(images),
		Gaps:       gaps,
	}
}

func (v *View) scanSummaries() []catalogapi.Scan {
	imagesByScan := map[string][]catalogapi.Image{}
	for _, image := range v.images {
		if image.InScope {
			imagesByScan[image.Scan] = append(imagesByScan[image.Scan], image)
		}
	}

	summaries := make([]catalogapi.Scan, len(v.scans))
	for i, scan := range v.scans {
		summaries[i] = inventory.SummarizeScan(scan, imagesByScan[scanID(scan)], v.staleMessages[scan.UID])
	}
	return summaries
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
