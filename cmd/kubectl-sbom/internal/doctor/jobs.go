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

// jobImages fails for each image that a node is failing to pull for a Job. Only a node can tell.
func (d *doctor) jobImages(ctx context.Context) {
	var pods corev1.PodList
	if d.failed("Job images", d.List(ctx, &pods, client.InNamespace(d.installation.Namespace), client.HasLabels{stocktake.ScanUIDLabel})) {
		return
	}
	named := map[string]bool{}
	for _, pod := range pods.Items {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if waiting := status.State.Waiting; waiting != nil && strings.Contains(waiting.Reason, "Image") && !named[status.Image] {
				named[status.Image] = true
				d.say(Failed, "Job images", "%s cannot be pulled. Check the chart's global.imageRegistry, image.tag and global.imagePullSecrets, or the scan's mikebomImage: %s",
					status.Image, redact.Text(waiting.Message, 300))
			}
		}
	}
}

// podsNotStarted covers the time between two Jobs, when no pod shows the cause. The fault is never the scanned image's.
func (d *doctor) podsNotStarted(ctx context.Context, check string, scan *kusari.NamespaceScan) {
	if counts := scan.Status.Images; counts == nil || counts.Failed == 0 {
		return
	}
	var records stocktake.ImageScanList
	if d.failed(check, d.List(ctx, &records, client.InNamespace(scan.Namespace), client.MatchingLabels{stocktake.ScanUIDLabel: string(scan.UID)})) {
		return
	}
	for _, record := range records.Items {
		if record.Spec.OutOfScopeSince == nil && record.Status.Reason == stocktake.ReasonPodNotStarted {
			d.say(Failed, check, "Its Jobs do not start: %s", record.Status.Message)
			return
		}
	}
}
