// Package query answers from the index and from the ImageScans as they are now, so that a workload
// which has moved on is never named.
package query

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ingest"
)

// Catalog is all that is known.
type Catalog struct {
	Cache   client.Reader
	Clock   clock.PassiveClock
	Index   *index.Index
	Records *ingest.Records
	// Namespaces are the only ones that a namespaced installation knows of. In any other it is empty.
	Namespaces []string
}

// Cache narrows the Leases to the aggregator's heartbeats.
func Cache(config app.Config) map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{&coordinationv1.Lease{}: {
		Namespaces: map[string]cache.Config{config.Namespace: {}}, Label: labels.Set{heartbeat.Label: "true"}.AsSelector(),
	}}
}

// Watch starts the watches that no controller has.
func (c *Catalog) Watch(ctx context.Context, informers cache.Informers) error {
	kinds := []client.Object{&coordinationv1.Lease{}, &stocktake.WorkloadSlice{}}
	if len(c.Namespaces) == 0 {
		kinds = append(kinds, &corev1.Namespace{})
	}
	for _, kind := range kinds {
		if _, err := informers.GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

// Caller is who asks.
type Caller interface {
	// Readable returns those of the scans that they may read.
	Readable(ctx context.Context, scans []*kusari.NamespaceScan) ([]*kusari.NamespaceScan, error)
	MayListNamespaces(ctx context.Context) (bool, error)
}

// Error is a refusal, with its HTTP status.
type Error struct {
	Status int
	Text   string
}

func (e *Error) Error() string { return e.Text }

func refuse(status int, format string, args ...any) error {
	return &Error{Status: status, Text: fmt.Sprintf(format, args...)}
}

// View is what one caller may see, at one moment.
type View struct {
	catalog *Catalog
	scans   []*kusari.NamespaceScan
	// images holds every record of those scans, and records the same by ID.
	images  []catalogapi.Image
	records map[string]*stocktake.ImageScan
	// slices are by scan, and stale says why each scan that is stale is.
	slices map[types.UID][]stocktake.WorkloadSlice
	stale  map[types.UID]string
	// namespaces are all that the catalog knows of. Unless mayListNamespaces is set, the caller is told of none.
	namespaces        []corev1.Namespace
	mayListNamespaces bool
	// scopes are those of scans. covered holds the namespaces that a working scan covers whole.
	scopes  []scope
	blocked map[types.UID]bool
	covered map[string]bool
}

// View shares memory with the cache, and changes none of it.
func (c *Catalog) View(ctx context.Context, caller Caller) (*View, error) {
	var (
		scans   kusari.NamespaceScanList
		records stocktake.ImageScanList
		lists   stocktake.WorkloadSliceList
		leases  coordinationv1.LeaseList
	)
	// In the reverse of the order that the aggregator writes them, so that nothing falls between two.
	for _, list := range []client.ObjectList{&leases, &scans, &lists, &records} {
		if err := c.Cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, refuse(http.StatusServiceUnavailable, "the catalog is starting: %v", err)
		}
	}
	v := &View{
		catalog: c, records: make(map[string]*stocktake.ImageScan, len(records.Items)),
		slices: map[types.UID][]stocktake.WorkloadSlice{}, stale: map[types.UID]string{},
	}
	for i := range scans.Items {
		v.scans = append(v.scans, &scans.Items[i])
	}
	var err error
	if v.scans, err = caller.Readable(ctx, v.scans); err != nil {
		return nil, err
	}
	slices.SortFunc(v.scans, func(a, b *kusari.NamespaceScan) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	readable := map[types.UID]string{}
	for _, scan := range v.scans {
		readable[scan.UID], v.stale[scan.UID] = scan.Namespace, heartbeat.Check(scan, leaseOf(scan, leases.Items), c.Clock.Now())
	}
	for i := range lists.Items {
		if uid := scanindex.UID(&lists.Items[i]); readable[uid] == lists.Items[i].Namespace {
			v.slices[uid] = append(v.slices[uid], lists.Items[i])
		}
	}
	all := inventory.ImagesOf(records.Items, lists.Items)
	v.images = all[:0]
	for i, image := range all {
		if record := &records.Items[i]; readable[scanindex.UID(record)] == record.Namespace {
			v.images, v.records[image.ID] = append(v.images, image), record
		}
	}
	if err := v.listNamespaces(ctx, caller); err != nil {
		return nil, err
	}
	v.findScopes()
	return v, nil
}

func leaseOf(scan *kusari.NamespaceScan, leases []coordinationv1.Lease) *coordinationv1.Lease {
	for i := range leases {
		if client.ObjectKeyFromObject(&leases[i]) == heartbeat.KeyOf(scan) {
			return &leases[i]
		}
	}
	return nil
}

func (v *View) listNamespaces(ctx context.Context, caller Caller) (err error) {
	if v.mayListNamespaces, err = caller.MayListNamespaces(ctx); err != nil {
		return err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(v.catalog.Namespaces))) {
		v.namespaces = append(v.namespaces, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	if v.namespaces != nil {
		return nil
	}
	var list corev1.NamespaceList
	err = v.catalog.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	v.namespaces = list.Items
	return err
}

// listsAllNamespaces reports whether the caller can be told of every namespace in the cluster.
func (v *View) listsAllNamespaces() bool {
	return v.mayListNamespaces && len(v.catalog.Namespaces) == 0
}

// Images returns every record, by name.
func (v *View) Images() []catalogapi.Image {
	return slices.SortedFunc(slices.Values(v.images), inventory.CompareImages)
}
