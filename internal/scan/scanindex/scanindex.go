// Package scanindex indexes the manager's cache by the UID of the NamespaceScan that each object belongs to.
// The services use that UID as their reconcile request, because a name could also refer to a scan in another
// namespace or to a deleted scan.
package scanindex

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const indexField = "scanUID"

// UID returns the UID of the NamespaceScan that an object is, is controlled by or is labelled with.
func UID(object client.Object) types.UID {
	if _, ok := object.(*kusari.NamespaceScan); ok {
		return object.GetUID()
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == kusari.NamespaceScanKind {
		return owner.UID
	}
	return types.UID(object.GetLabels()[stocktake.ScanUIDLabel])
}

// Setup adds the index for each kind of object. List, GetScan and ImageScans need it.
func Setup(ctx context.Context, indexer client.FieldIndexer, kinds ...client.Object) error {
	scanUID := func(object client.Object) []string { return []string{string(UID(object))} }
	for _, kind := range kinds {
		if err := indexer.IndexField(ctx, kind, indexField, scanUID); err != nil {
			return err
		}
	}
	return nil
}

// Enqueue returns an event handler that queues the UID of the object's scan.
func Enqueue() handler.TypedEventHandler[client.Object, types.UID] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []types.UID {
		if uid := UID(object); uid != "" {
			return []types.UID{uid}
		}
		return nil
	})
}

// List reads a scan's objects. They share memory with the cache, so copy one before changing it.
func List(ctx context.Context, cache client.Reader, uid types.UID, list client.ObjectList) error {
	return cache.List(ctx, list, client.MatchingFields{indexField: string(uid)}, client.UnsafeDisableDeepCopy)
}

// GetScan returns the scan, or nil if it is gone or being deleted. The scan shares memory with the cache.
func GetScan(ctx context.Context, cache client.Reader, uid types.UID) (*kusari.NamespaceScan, error) {
	var list kusari.NamespaceScanList
	if err := List(ctx, cache, uid, &list); err != nil {
		return nil, err
	}
	if len(list.Items) == 0 || list.Items[0].DeletionTimestamp != nil {
		return nil, nil
	}
	return &list.Items[0], nil
}

// ImageScans returns the scan's ImageScans. They share memory with the cache.
func ImageScans(ctx context.Context, cache client.Reader, uid types.UID) (progress.ImageScans, error) {
	var list stocktake.ImageScanList
	if err := List(ctx, cache, uid, &list); err != nil {
		return nil, err
	}
	return progress.ByKey(&list), nil
}
