package ingest

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// The time that each SBOM adds to a round of checks. Requests to a bucket or a registry cost money or quota.
const perRemoteCheck, perFileCheck = time.Second, 20 * time.Millisecond

func (r *Records) untilNextCheck(stored *stocktake.SBOM) time.Duration {
	each := perRemoteCheck
	if kind, _, _ := output.SplitLocation(stored.Location); kind == kusari.OutputPVC {
		each = perFileCheck
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return wait.Jitter(max(r.VerifyEvery, time.Duration(len(r.states))*each), 0.2)
}

// lostAfter lets a store show a new SBOM, and the aggregator record one that has replaced the last.
func (r *Records) lostAfter() time.Duration { return r.VerifyEvery / 3 }

// reportLost tells the aggregator, which alone writes status. The patch applies only to the version that was checked.
func (r *Records) reportLost(ctx context.Context, record *stocktake.ImageScan, since time.Time) error {
	checksum := record.Status.SBOM.Checksum
	if time.Since(since) < r.lostAfter() || record.Status.Phase == stocktake.PhaseScanning || record.Annotations[stocktake.SBOMLostAnnotation] == checksum {
		return nil
	}
	log.FromContext(ctx).Info("An SBOM has been deleted or damaged", "location", record.Status.SBOM.Location)
	reported := record.DeepCopy()
	metav1.SetMetaDataAnnotation(&reported.ObjectMeta, stocktake.SBOMLostAnnotation, checksum)
	return client.IgnoreNotFound(r.client.Patch(ctx, reported, client.MergeFromWithOptions(record, client.MergeFromWithOptimisticLock{})))
}
