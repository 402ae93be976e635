package doctor

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// checkJobImages reports each image that a node is failing to pull for a Job. Only a node can tell whether a pull
// works, so the check reads the status of the Jobs' pods.
func (d *doctor) checkJobImages(ctx context.Context) {
	const check = "Job images"
	var pods corev1.PodList
	err := d.List(ctx, &pods, client.InNamespace(d.installation.Namespace), client.HasLabels{stocktake.ScanUIDLabel})
	if err != nil {
		d.reportError(check, err)
		return
	}

	reported := map[string]bool{}
	for _, pod := range pods.Items {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if !isWaitingForImage(status) || reported[status.Image] {
				continue
			}
			reported[status.Image] = true
			d.report(Failed, check, "%s cannot be pulled. Check the chart's global.imageRegistry, image.tag and "+
				"global.imagePullSecrets, or the scan's mikebomImage: %s",
				status.Image, redact.Text(status.State.Waiting.Message, maxMessageLength))
		}
	}
}

// isWaitingForImage matches reasons such as ErrImagePull, ImagePullBackOff and InvalidImageName.
func isWaitingForImage(status corev1.ContainerStatus) bool {
	return status.State.Waiting != nil && strings.Contains(status.State.Waiting.Reason, "Image")
}

// checkJobsStart reports a scan whose Job pods do not start, which is never the fault of the scanned image. It reads
// the ImageScans, because between two attempts there is no pod that shows the cause.
func (d *doctor) checkJobsStart(ctx context.Context, check string, scan *kusari.NamespaceScan) {
	if counts := scan.Status.Images; counts == nil || counts.Failed == 0 {
		return
	}
	imageScans, err := d.ListImageScans(ctx, scan)
	if err != nil {
		d.reportError(check, err)
		return
	}

	for _, imageScan := range imageScans {
		if imageScan.Spec.OutOfScopeSince == nil && imageScan.Status.Reason == stocktake.ReasonPodNotStarted {
			d.report(Failed, check, "Its Jobs do not start: %s", imageScan.Status.Message)
			return
		}
	}
}
