package query

import (
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Overview returns the coverage of each scan and namespace.
func (v *View) Overview() catalogapi.Overview {
	overview := catalogapi.Overview{Scans: []catalogapi.Scan{}, Namespaces: []catalogapi.Namespace{}}
	byScan := map[string][]catalogapi.Image{}
	for _, image := range v.images {
		if image.InScope {
			byScan[image.Scan] = append(byScan[image.Scan], image)
		}
	}
	for _, scan := range v.scans {
		overview.Scans = append(overview.Scans, inventory.ScanOf(scan, byScan[scan.Namespace+"/"+scan.Name], v.stale[scan.UID]))
	}
	images, gaps := v.survey("")
	byNamespace := map[string][]catalogapi.Image{}
	for _, image := range images {
		for _, workload := range image.Workloads {
			if listed := byNamespace[workload.Namespace]; len(listed) == 0 || listed[len(listed)-1].ID != image.ID {
				byNamespace[workload.Namespace] = append(listed, image.Image)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byNamespace)) {
		overview.Namespaces = append(overview.Namespaces, catalogapi.Namespace{Name: name, Coverage: inventory.CoverageOf(byNamespace[name])})
	}
	overview.Gaps = gaps
	return overview
}
