// Package clusterstate reads the state that package query needs from the manager's informer cache, and counts the
// changes to it.
package clusterstate

import (
	"context"
	"slices"
	"sync/atomic"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

// CacheOptions limits the cached Leases to the aggregator's heartbeats.
func CacheOptions(config app.Config) map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{
		&coordinationv1.Lease{}: {
			Namespaces: map[string]cache.Config{config.Namespace: {}},
			Label:      labels.Set{heartbeat.Label: "true"}.AsSelector(),
		},
	}
}

// Reader is a query.Cluster. What it returns shares memory with the cache.
type Reader struct {
	cache client.Reader
	// namespaces lists the namespaces that a namespaced installation watches. It is empty for a cluster-wide one.
	namespaces []string
	generation atomic.Uint64
}

// New returns a Reader. Pass no namespaces for a cluster-wide installation. The Reader notices changes only once Watch
// has been called.
func New(reader client.Reader, namespaces []string) *Reader {
	return &Reader{cache: reader, namespaces: slices.Compact(slices.Sorted(slices.Values(namespaces)))}
}

// Watch registers an informer for each kind that the Reader reads.
func (r *Reader) Watch(ctx context.Context, informers cache.Informers) error {
	kinds := []client.Object{
		&kusari.NamespaceScan{}, &stocktake.WorkloadSlice{}, &stocktake.ImageScan{}, &stocktake.VulnerabilityException{},
	}
	if len(r.namespaces) == 0 {
		kinds = append(kinds, &corev1.Namespace{})
	}
	for _, kind := range kinds {
		if err := r.countChanges(ctx, informers, kind); err != nil {
			return err
		}
	}

	_, err := informers.GetInformer(ctx, &coordinationv1.Lease{})
	return err
}

// countChanges increases the generation whenever an object of the kind changes in the cache.
//
// An event handler runs some time after the cache has changed, and a request in between would pair a new heartbeat
// with an old state. An index function runs while the cache is locked for the change, so there is no such moment.
func (r *Reader) countChanges(ctx context.Context, informers cache.Informers, kind client.Object) error {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	count := func(any) ([]string, error) {
		r.generation.Add(1)
		return nil, nil
	}
	if err := informer.AddIndexers(toolscache.Indexers{"generation": count}); err != nil {
		return err
	}

	// A relist that finds no object empties the cache without calling an index function.
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		DeleteFunc: func(any) { r.generation.Add(1) },
	})
	return err
}

// Generation implements query.Cluster.
func (r *Reader) Generation() uint64 { return r.generation.Load() }

// Leases implements query.Cluster.
func (r *Reader) Leases(ctx context.Context) (query.Leases, error) {
	var list coordinationv1.LeaseList
	if err := r.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	leases := make(query.Leases, len(list.Items))
	for i := range list.Items {
		leases[client.ObjectKeyFromObject(&list.Items[i])] = &list.Items[i]
	}
	return leases, nil
}

// State implements query.Cluster.
func (r *Reader) State(ctx context.Context) (*query.State, error) {
	var (
		scans          kusari.NamespaceScanList
		workloadSlices stocktake.WorkloadSliceList
		imageScans     stocktake.ImageScanList
		exceptions     stocktake.VulnerabilityExceptionList
	)
	// The lists are read in the reverse of the order in which the aggregator writes them. Otherwise a write between two
	// reads could leave the state with a current status, but without the objects that it describes.
	for _, list := range []client.ObjectList{&scans, &workloadSlices, &imageScans, &exceptions} {
		if err := r.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}

	namespaces, err := r.listNamespaces(ctx)
	if err != nil {
		return nil, err
	}
	state := &query.State{
		Scans:       groupByScan(scans.Items, workloadSlices.Items, imageScans.Items),
		Namespaces:  namespaces,
		ClusterWide: len(r.namespaces) == 0,
	}
	for i := range exceptions.Items {
		state.Exceptions = append(state.Exceptions, &exceptions.Items[i])
	}
	return state, nil
}

func (r *Reader) listNamespaces(ctx context.Context) ([]*corev1.Namespace, error) {
	// A namespaced installation cannot read Namespace objects, so it knows only the names in its configuration.
	var namespaces []*corev1.Namespace
	for _, name := range r.namespaces {
		namespaces = append(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	if len(namespaces) > 0 {
		return namespaces, nil
	}

	var list corev1.NamespaceList
	err := r.cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	for i := range list.Items {
		namespaces = append(namespaces, &list.Items[i])
	}
	return namespaces, err
}

func groupByScan(
	scans []kusari.NamespaceScan, workloadSlices []stocktake.WorkloadSlice, imageScans []stocktake.ImageScan,
) []*query.Scan {
	// The namespace must match too, because an object in any namespace can be labelled with a scan's UID.
	type key struct {
		namespace string
		uid       types.UID
	}
	keyOf := func(object client.Object) key {
		return key{namespace: object.GetNamespace(), uid: scanindex.UID(object)}
	}

	grouped := make([]*query.Scan, len(scans))
	byKey := make(map[key]*query.Scan, len(scans))
	for i := range scans {
		grouped[i] = &query.Scan{NamespaceScan: &scans[i]}
		byKey[keyOf(&scans[i])] = grouped[i]
	}
	for i := range workloadSlices {
		if scan := byKey[keyOf(&workloadSlices[i])]; scan != nil {
			scan.WorkloadSlices = append(scan.WorkloadSlices, &workloadSlices[i])
		}
	}
	for i := range imageScans {
		if scan := byKey[keyOf(&imageScans[i])]; scan != nil {
			scan.ImageScans = append(scan.ImageScans, &imageScans[i])
		}
	}
	return grouped
}
