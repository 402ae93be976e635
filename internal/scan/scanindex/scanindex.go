// Package scanindex finds and queues objects by the UID of their NamespaceScan. A name would confuse
// a scan with one in another namespace, or with a deleted one.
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

const index = "scanUID"

// UID returns a NamespaceScan's own UID, and for any other object its owner's or its label's.
func UID(object client.Object) types.UID {
	if _, ok := object.(*kusari.NamespaceScan); ok {
		return object.GetUID()
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == kusari.NamespaceScanKind {
		return owner.UID
	}
	return types.UID(object.GetLabels()[stocktake.ScanUIDLabel])
}

// Setup prepares the cache for List and Scan, for each kind of object.
func Setup(ctx context.Context, indexer client.FieldIndexer, kinds ...client.Object) error {
	for _, kind := range kinds {
		if err := indexer.IndexField(ctx, kind, index, func(o client.Object) []string { return []string{string(UID(o))} }); err != nil {
			return err
		}
	}
	return nil
}

// Enqueue queues an object's scan.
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
	return cache.List(ctx, list, client.MatchingFields{index: string(uid)}, client.UnsafeDisableDeepCopy)
}

// GetScan returns the scan, shared as in List, or nil if it is gone or being deleted.
func GetScan(ctx context.Context, cache client.Reader, uid types.UID) (*kusari.NamespaceScan, error) {
	var list kusari.NamespaceScanList
	if err := List(ctx, cache, uid, &list); err != nil || len(list.Items) == 0 || list.Items[0].DeletionTimestamp != nil {
		return nil, err
	}
	return &list.Items[0], nil
}

// ImageScans returns the scan's ImageScans, shared as in List.
func ImageScans(ctx context.Context, cache client.Reader, uid types.UID) (progress.ImageScans, error) {
	var list stocktake.ImageScanList
	if err := List(ctx, cache, uid, &list); err != nil {
		return nil, err
	}
	return progress.ByKey(&list), nil
}
