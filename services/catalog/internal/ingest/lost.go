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

// These are the average intervals between the checks of any two SBOMs. Requests to a bucket or a registry cost money
// or quota, so they are spaced further apart.
const (
	remoteCheckSpacing = time.Second
	pvcCheckSpacing    = 20 * time.Millisecond
)

const verifyJitter = 0.2

// verifyDelay returns the time until an SBOM is checked again. It grows with the number of SBOMs, which bounds the
// total rate of requests.
func (in *Ingester) verifyDelay(stored *stocktake.SBOM) time.Duration {
	spacing := remoteCheckSpacing
	outputType, _, _ := output.SplitLocation(stored.Location)
	if outputType == kusari.OutputPVC {
		spacing = pvcCheckSpacing
	}

	in.mu.RLock()
	defer in.mu.RUnlock()
	return wait.Jitter(max(in.settings.VerifyInterval, time.Duration(len(in.states))*spacing), verifyJitter)
}

// lostGracePeriod is how long an SBOM must stay deleted or damaged before that is reported. It gives an output time to
// show a new SBOM, and gives the aggregator time to record an SBOM that has overwritten the previous one.
func (in *Ingester) lostGracePeriod() time.Duration { return in.settings.VerifyInterval / 3 }

// reportLost annotates the ImageScan, because only the aggregator writes its status. The optimistic lock makes the
// patch fail if the ImageScan has changed since the check.
func (in *Ingester) reportLost(ctx context.Context, imageScan *stocktake.ImageScan, lostSince time.Time) error {
	stored := imageScan.Status.SBOM
	inGracePeriod := time.Since(lostSince) < in.lostGracePeriod()
	rescanning := imageScan.Status.Phase == stocktake.PhaseScanning
	alreadyReported := imageScan.Annotations[stocktake.SBOMLostAnnotation] == stored.Checksum
	if inGracePeriod || rescanning || alreadyReported {
		return nil
	}

	log.FromContext(ctx).Info("An SBOM has been deleted or damaged", "location", stored.Location)
	annotated := imageScan.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, stocktake.SBOMLostAnnotation, stored.Checksum)
	patch := client.MergeFromWithOptions(imageScan, client.MergeFromWithOptimisticLock{})
	return client.IgnoreNotFound(in.client.Patch(ctx, annotated, patch))
}
