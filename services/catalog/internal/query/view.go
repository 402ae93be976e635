package query

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/lru"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// View is what one set of permissions shows of one State. Requests share it, and its results share memory with it, so
// neither may be changed.
type View struct {
	catalog     *Catalog
	state       *State
	postings    *postings
	exceptions  *exception.Set
	permissions Permissions
	memos       *lru.Cache

	// scans holds the scans of which the caller sees all or a part, sorted by namespace and name.
	scans []*visibleScan
	// fullyCovered holds the namespaces in which a scan that is not blocked covers every image, and
	// coveredByReadable those in which that scan is not a shared one.
	fullyCovered      map[string]bool
	coveredByReadable map[string]bool

	// withheld holds the withheld ImageScans of all those scans.
	withheld sets.Set[*stocktake.ImageScan]

	// images has an entry for each ImageScan that the caller may see, sorted by name.
	images []*visibleImage
	// used holds the distinct images of all workloads, sorted by name.
	used []*usedImage
	// finder searches used.
	finder *imageFinder
	// unscanned holds the idle workloads whose image has no ImageScan.
	unscanned []stocktake.WorkloadImage
	// unconfirmed holds the workloads whose image the caller's namespaces are not known to be able to pull.
	unconfirmed []stocktake.WorkloadImage
	// gaps holds the gaps that any search of all namespaces has.
	gaps catalogapi.Gaps
}

// visibleImage is an ImageScan as the caller may see it.
type visibleImage struct {
	catalogapi.Image
	scan *visibleScan
	// imageScan is not redacted.
	imageScan *stocktake.ImageScan
	// idle lists the idle workloads whose templates name the image.
	idle []stocktake.WorkloadImage
}

// newView derives a View. staleMessages has the result of heartbeat.Check for each of the state's scans.
func (c *Catalog) newView(from *snapshot, permissions Permissions, staleMessages []string) *View {
	v := &View{catalog: c, state: from.state, postings: from.postings, permissions: permissions}
	v.exceptions, v.memos = from.exceptions, from.memos
	v.withheld = sets.New[*stocktake.ImageScan]()
	for i, scan := range v.state.Scans {
		v.addScan(scan, staleMessages[i])
	}
	v.computeCoverage()

	idle := v.linkIdleWorkloads()
	v.unscanned = idle.unscanned
	v.unconfirmed = v.unconfirmedWorkloads(idle.unconfirmed)
	for _, scan := range v.scans {
		v.addImages(scan, idle.byImageScan)
	}
	slices.SortFunc(v.images, func(a, b *visibleImage) int { return inventory.CompareImages(a.Image, b.Image) })

	v.used = v.usedImages()
	v.finder = newImageFinder(v.postings, v.used)
	v.gaps = v.gapsOf(v.used, "")
	return v
}

func (v *View) addImages(scan *visibleScan, idle map[*stocktake.ImageScan][]stocktake.WorkloadImage) {
	for _, imageScan := range scan.ImageScans {
		shown, overflow := imageScan, scan.overflow[imageScan.Spec.Key]
		if scan.shared {
			shown, overflow = scan.redactImageScan(imageScan, idle[imageScan]), nil
		}
		if shown == nil || v.withheld.Has(imageScan) {
			continue
		}

		image := &visibleImage{
			Image:     inventory.ImageOf(shown, overflow),
			scan:      scan,
			imageScan: imageScan,
			idle:      idle[imageScan],
		}
		for i := range image.Workloads {
			image.setTagTime(&image.Workloads[i])
		}
		scan.images = append(scan.images, image)
		v.images = append(v.images, image)
	}
}

// setTagTime moves a workload's ScannedByTag forward if the current run has looked the tag up and found it unchanged.
// That happened after the run started. The start of an earlier run is not recorded.
func (i *visibleImage) setTagTime(workload *catalogapi.Workload) {
	if workload.ScannedByTag == nil || !i.ByTag {
		return
	}
	run := i.scan.Status.Run
	if run != nil && run.Number == i.imageScan.Status.SBOM.CheckedRun {
		workload.ScannedByTag = latest(workload.ScannedByTag, run.StartedAt)
	}
}

func latest(a, b *metav1.Time) *metav1.Time {
	if a.Before(b) {
		return b
	}
	return a
}

// document returns the image's indexed SBOM. If there is none, it returns a reason and a message instead.
func (v *View) document(image *visibleImage) (document *index.Document, reason, message string) {
	document, reason, message = v.catalog.Ingester.Document(image.imageScan)
	isWaiting := image.Reason == "" && image.SBOM == nil
	if document == nil && image.scan.shared && !isWaiting {
		message = hiddenMessage
	}
	return document, reason, message
}

// seesAllNamespaces reports whether the catalog knows every namespace in the cluster, and may reveal them all.
func (v *View) seesAllNamespaces() bool { return v.permissions.ListNamespaces && v.state.ClusterWide }

// sortedUnique sorts the values in place and removes duplicates.
func sortedUnique[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}
