package query

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scanspec"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// running is one image in scope, with what every scan knows of it.
type running struct {
	inventory.Image
	// documents is empty if it cannot be searched. Scans with different scanners can each have one.
	documents []index.Document
}

// survey returns the distinct images that a namespace's workloads use, or with "" any's, and the gaps in that.
func (v *View) survey(namespace string) (images []*running, gaps inventory.Gaps) {
	byContent, recorded := make(map[[2]string]*running, len(v.images)), map[string]int{}
	for _, image := range v.images {
		if !image.InScope {
			continue
		}
		if recorded[image.Scan]++; !image.In(namespace) {
			continue
		}
		document, reason, message := v.catalog.Records.Document(v.records[image.ID])
		image.Reason, image.Message = reason, message
		known := byContent[image.Content()]
		if known == nil {
			known = &running{Image: image}
			byContent[image.Content()], images = known, append(images, known)
		} else {
			known.join(image)
		}
		if reason == "" {
			known.documents = append(known.documents, document)
		}
	}
	for _, image := range images {
		if len(image.documents) == 0 {
			gaps.UnsearchedImages = append(gaps.UnsearchedImages, image.Image)
		}
	}
	slices.SortFunc(gaps.UnsearchedImages, inventory.CompareImages)
	gaps.Unsearched = len(gaps.UnsearchedImages)
	gaps.Searched = len(images) - gaps.Unsearched
	v.addScopeGaps(&gaps, namespace, recorded)
	return images, gaps
}

// join keeps a record that can be searched, and the workloads of both.
func (r *running) join(other inventory.Image) {
	seen := map[stocktake.Workload]bool{}
	workloads := slices.DeleteFunc(slices.Concat(r.Workloads, other.Workloads), func(w stocktake.Workload) bool {
		defer func() { seen[w] = true }()
		return seen[w]
	})
	unlisted := max(int(r.WorkloadCount)-len(r.Workloads), int(other.WorkloadCount)-len(other.Workloads))
	refs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Refs, other.Refs))))
	if r.Reason != "" && other.Reason == "" || (r.Reason == "") == (other.Reason == "") && other.ID < r.ID {
		r.Image = other
	}
	r.Refs, r.Workloads, r.WorkloadCount = refs, workloads, int32(len(workloads)+unlisted)
}

func (v *View) addScopeGaps(gaps *inventory.Gaps, only string, recorded map[string]int) {
	var targets []scanspec.Target
	for _, scan := range v.scans {
		id := scan.Namespace + "/" + scan.Name
		plan, _ := scanspec.Parse(&scan.Spec)
		if plan == nil || inventory.Blocked(scan) {
			if target := scan.Spec.Target; only == "" || len(target.Namespaces) == 0 || target.NamespaceSelector != "" || slices.Contains(target.Namespaces, only) {
				gaps.BlockedScans = append(gaps.BlockedScans, id)
			}
			continue
		}
		targets = append(targets, plan.Target)
		// Pods that have yet to report a digest have no record.
		if counts := scan.Status.Images; counts != nil && (only == "" || plan.Target.Everywhere || plan.Target.NamespaceSelector != nil || slices.Contains(plan.Target.Namespaces, only)) {
			gaps.Unsearched += min(max(int(counts.Total)-recorded[id], 0), int(counts.Pending))
		}
	}
	gaps.Namespace, gaps.UncoveredNamespaces, gaps.NamespacesUnknown = only, []string{}, !v.allNamespaces
	for i := range v.namespaces {
		namespace := &v.namespaces[i]
		switch {
		case only != "" && namespace.Name != only:
		case slices.ContainsFunc(targets, func(t scanspec.Target) bool { return covers(t, namespace) && t.Whole() }):
		case slices.ContainsFunc(targets, func(t scanspec.Target) bool { return covers(t, namespace) }):
			gaps.PartlyCovered = append(gaps.PartlyCovered, namespace.Name)
		default:
			gaps.UncoveredNamespaces = append(gaps.UncoveredNamespaces, namespace.Name)
		}
	}
	slices.Sort(gaps.UncoveredNamespaces)
	slices.Sort(gaps.PartlyCovered)
}

func covers(t scanspec.Target, namespace *corev1.Namespace) bool {
	return t.Everywhere || slices.Contains(t.Namespaces, namespace.Name) || t.NamespaceSelector != nil && t.NamespaceSelector.Matches(labels.Set(namespace.Labels))
}

// Overview returns the coverage of each scan and namespace.
func (v *View) Overview() inventory.Overview {
	overview := inventory.Overview{Scans: []inventory.Scan{}, Namespaces: []inventory.Namespace{}}
	byScan := map[string][]inventory.Image{}
	for _, image := range v.inScope("") {
		byScan[image.Scan] = append(byScan[image.Scan], image)
	}
	for _, scan := range v.scans {
		overview.Scans = append(overview.Scans, inventory.ScanOf(scan, byScan[scan.Namespace+"/"+scan.Name]))
	}
	images, gaps := v.survey("")
	byNamespace := map[string][]inventory.Image{}
	for _, image := range images {
		for _, workload := range image.Workloads {
			byNamespace[workload.Namespace] = append(byNamespace[workload.Namespace], image.Image)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byNamespace)) {
		overview.Namespaces = append(overview.Namespaces, inventory.Namespace{Name: name, Coverage: inventory.CoverageOf(inventory.Distinct(byNamespace[name]))})
	}
	overview.Gaps = gaps
	return overview
}
