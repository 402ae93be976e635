package query

import (
	"cmp"
	"context"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// View is a snapshot of what one caller may see. It shares memory with the informer cache, so none of its objects may
// be changed.
type View struct {
	catalog *Catalog

	// scans holds the scans that the caller may read, sorted by namespace and name.
	scans []*kusari.NamespaceScan
	// workloadSlices and staleMessages are keyed by the scan's UID. The message is "" for a scan that is current.
	workloadSlices map[types.UID][]stocktake.WorkloadSlice
	staleMessages  map[types.UID]string

	// images has an entry for each ImageScan of those scans. imageScans holds the objects, keyed by Image.ID.
	images     []catalogapi.Image
	imageScans map[string]*stocktake.ImageScan

	// namespaces holds every namespace that the catalog knows of. Their names may be revealed to the caller only if
	// mayListNamespaces is true.
	namespaces        []corev1.Namespace
	mayListNamespaces bool

	// scopes has an entry for each scan, and blockedScans says which of them are blocked.
	scopes       []scanScope
	blockedScans map[types.UID]bool
	// fullyCovered holds the namespaces in which a scan that is not blocked covers every image.
	fullyCovered map[string]bool
}

// snapshot holds the cached objects before they are filtered for a caller.
type snapshot struct {
	leases         coordinationv1.LeaseList
	scans          kusari.NamespaceScanList
	workloadSlices stocktake.WorkloadSliceList
	imageScans     stocktake.ImageScanList
}

// View returns a snapshot of the scans that the caller may read.
func (c *Catalog) View(ctx context.Context, caller Caller) (*View, error) {
	objects, err := c.takeSnapshot(ctx)
	if err != nil {
		return nil, err
	}

	v := &View{catalog: c}
	if err := v.addScans(ctx, caller, objects); err != nil {
		return nil, err
	}
	v.addImages(objects)
	if err := v.addNamespaces(ctx, caller); err != nil {
		return nil, err
	}
	v.computeScopes()
	return v, nil
}

func (c *Catalog) takeSnapshot(ctx context.Context) (*snapshot, error) {
	// The lists are read in the reverse of the order in which the aggregator writes them. Otherwise a write between two
	// reads could leave the snapshot with a current heartbeat or status, but without the objects that it describes.
	var s snapshot
	for _, list := range []client.ObjectList{&s.leases, &s.scans, &s.workloadSlices, &s.imageScans} {
		if err := c.Cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, errorf(Unavailable, "the catalog is starting: %v", err)
		}
	}
	return &s, nil
}

// leaseOf returns the scan's heartbeat Lease, or nil if it does not exist.
func (s *snapshot) leaseOf(scan *kusari.NamespaceScan) *coordinationv1.Lease {
	key := heartbeat.KeyOf(scan)
	for i := range s.leases.Items {
		if lease := &s.leases.Items[i]; client.ObjectKeyFromObject(lease) == key {
			return lease
		}
	}
	return nil
}

// addScans adds the scans that the caller may read, and checks their heartbeats.
func (v *View) addScans(ctx context.Context, caller Caller, objects *snapshot) error {
	all := make([]*kusari.NamespaceScan, len(objects.scans.Items))
	for i := range all {
		all[i] = &objects.scans.Items[i]
	}
	readable, err := caller.ReadableScans(ctx, all)
	if err != nil {
		return err
	}
	slices.SortFunc(readable, func(a, b *kusari.NamespaceScan) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	v.scans = readable

	now := v.catalog.Clock.Now()
	v.staleMessages = make(map[types.UID]string, len(v.scans))
	for _, scan := range v.scans {
		v.staleMessages[scan.UID] = heartbeat.Check(scan, objects.leaseOf(scan), now)
	}
	return nil
}

// addImages adds the WorkloadSlices and ImageScans that belong to v.scans.
func (v *View) addImages(objects *snapshot) {
	namespaceByScan := make(map[types.UID]string, len(v.scans))
	for _, scan := range v.scans {
		namespaceByScan[scan.UID] = scan.Namespace
	}
	// The namespace must match too, because an object in any namespace can be labelled with a scan's UID.
	isReadable := func(object client.Object) bool {
		return namespaceByScan[scanindex.UID(object)] == object.GetNamespace()
	}

	v.workloadSlices = map[types.UID][]stocktake.WorkloadSlice{}
	for i := range objects.workloadSlices.Items {
		if slice := &objects.workloadSlices.Items[i]; isReadable(slice) {
			uid := scanindex.UID(slice)
			v.workloadSlices[uid] = append(v.workloadSlices[uid], *slice)
		}
	}

	all := inventory.ImagesOf(objects.imageScans.Items, objects.workloadSlices.Items)
	v.images = all[:0] // filtered in place
	v.imageScans = make(map[string]*stocktake.ImageScan, len(all))
	for i, image := range all {
		if imageScan := &objects.imageScans.Items[i]; isReadable(imageScan) {
			v.images = append(v.images, image)
			v.imageScans[image.ID] = imageScan
		}
	}
}

func (v *View) addNamespaces(ctx context.Context, caller Caller) error {
	var err error
	v.mayListNamespaces, err = caller.MayListNamespaces(ctx)
	if err != nil {
		return err
	}

	// A namespaced installation cannot read Namespace objects, so it knows only the names in its configuration.
	if !v.catalog.isClusterWide() {
		for _, name := range sortedUnique(slices.Clone(v.catalog.Namespaces)) {
			v.namespaces = append(v.namespaces, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		return nil
	}

	var list corev1.NamespaceList
	err = v.catalog.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	v.namespaces = list.Items
	return err
}

// seesAllNamespaces reports whether the catalog knows every namespace in the cluster, and may reveal them all.
func (v *View) seesAllNamespaces() bool {
	return v.mayListNamespaces && v.catalog.isClusterWide()
}

// sortedUnique sorts the values in place and removes duplicates.
func sortedUnique[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}
