package ingest

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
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
	if outputType == kusari.OutputPVC || outputType == kusari.OutputCatalog {
		spacing = pvcCheckSpacing
	}

	in.mu.RLock()
	defer in.mu.RUnlock()
	return wait.Jitter(max(in.settings.VerifyInterval, time.Duration(len(in.states))*spacing), verifyJitter)
}

// gracePeriod is how long an SBOM must stay lost or unreadable before the aggregator is told. It gives an output time
// to show a new SBOM, or to recover.
func (in *Ingester) gracePeriod() time.Duration { return in.settings.VerifyInterval / 3 }

func (in *Ingester) reportLost(ctx context.Context, imageScan *stocktake.ImageScan, lostSince time.Time) error {
	stored := imageScan.Status.SBOM
	inGracePeriod := time.Since(lostSince) < in.gracePeriod()
	rescanning := imageScan.Status.Phase == stocktake.PhaseScanning
	alreadyReported := imageScan.Annotations[stocktake.SBOMLostAnnotation] == stored.Checksum
	if inGracePeriod || rescanning || alreadyReported {
		return nil
	}

	log.FromContext(ctx).Info("An SBOM has been deleted or damaged", "location", stored.Location)
	return in.annotate(ctx, imageScan, stocktake.SBOMLostAnnotation)
}

// requestBackoff spaces the requests for one SBOM, because each starts a Job, which may finish without a copy.
var requestBackoff = backoff.Proportional{First: 5 * time.Minute, Max: 24 * time.Hour, Factor: 1}

func (in *Ingester) requestCopy(ctx context.Context, imageScan *stocktake.ImageScan, state *sbomState) error {
	if !mayRequestCopy(imageScan, state.nextRequestAt, time.Now()) {
		return nil
	}
	log.FromContext(ctx).Info("Requesting a copy of an SBOM", "location", imageScan.Status.SBOM.Location)
	if err := in.annotate(ctx, imageScan, stocktake.SBOMWantedAnnotation); err != nil {
		return err
	}
	state.nextRequestAt = time.Now().Add(requestBackoff.Delay(time.Since(state.wantedSince)))
	return nil
}

func mayRequestCopy(imageScan *stocktake.ImageScan, notBefore, now time.Time) bool {
	status := &imageScan.Status
	requested := status.CopyRequested || imageScan.Annotations[stocktake.SBOMWantedAnnotation] == status.SBOM.Checksum
	return !requested && status.Phase != stocktake.PhaseScanning && !now.Before(notBefore)
}

// annotate sets an annotation to the SBOM's checksum, because only the aggregator writes an ImageScan's status. The
// optimistic lock makes the patch fail if the ImageScan has changed since the check.
func (in *Ingester) annotate(ctx context.Context, imageScan *stocktake.ImageScan, annotation string) error {
	annotated := imageScan.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, annotation, imageScan.Status.SBOM.Checksum)
	patch := client.MergeFromWithOptions(imageScan, client.MergeFromWithOptimisticLock{})
	return client.IgnoreNotFound(in.client.Patch(ctx, annotated, patch))
}
