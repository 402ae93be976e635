// Package query answers from the index and from the ImageScans as they are now, so that a workload
// which has moved on is never named.
package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/byscan"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ingest"
)

// Catalog is all that is known.
type Catalog struct {
	Cache   cache.Cache
	Index   *index.Index
	Records *ingest.Records
	// Namespaces are the only ones that a namespaced installation knows of. In any other it is empty.
	Namespaces []string
}

// Watch starts the one watch that no controller has.
func (c *Catalog) Watch(ctx context.Context) (err error) {
	if len(c.Namespaces) == 0 {
		_, err = c.Cache.GetInformer(ctx, &corev1.Namespace{})
	}
	return err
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
	images     []inventory.Image
	records    map[string]*stocktake.ImageScan
	namespaces []corev1.Namespace
	// allNamespaces is set when those are the cluster's.
	allNamespaces bool
}

// View shares memory with the cache, and changes none of it.
func (c *Catalog) View(ctx context.Context, caller Caller) (*View, error) {
	var (
		scans   kusari.NamespaceScanList
		records stocktake.ImageScanList
	)
	if err := errors.Join(c.Cache.List(ctx, &scans, client.UnsafeDisableDeepCopy), c.Cache.List(ctx, &records, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "the catalog is starting: %v", err)
	}
	v := &View{catalog: c, records: make(map[string]*stocktake.ImageScan, len(records.Items)), images: make([]inventory.Image, 0, len(records.Items))}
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
		readable[scan.UID] = scan.Namespace
	}
	for i := range records.Items {
		if record := &records.Items[i]; readable[byscan.UID(record)] == record.Namespace {
			image := inventory.ImageOf(record)
			v.images, v.records[image.ID] = append(v.images, image), record
		}
	}
	return v, v.listNamespaces(ctx, caller)
}

func (v *View) listNamespaces(ctx context.Context, caller Caller) error {
	if may, err := caller.MayListNamespaces(ctx); !may || err != nil {
		return err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(v.catalog.Namespaces))) {
		v.namespaces = append(v.namespaces, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	if v.namespaces != nil {
		return nil
	}
	var list corev1.NamespaceList
	err := v.catalog.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	v.namespaces, v.allNamespaces = list.Items, true
	return err
}

// Images returns every record, by name.
func (v *View) Images() []inventory.Image {
	return slices.SortedFunc(slices.Values(v.images), inventory.CompareImages)
}

func (v *View) inScope(namespace string) []inventory.Image {
	return inventory.Filter(v.images, func(image inventory.Image) bool { return image.InScope && image.In(namespace) })
}
