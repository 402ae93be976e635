package jobspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
)

// mergeResources lets a scan's amounts win. Where that would put a request above its limit, the
// installation's amount gives way.
func mergeResources(base corev1.ResourceRequirements, job scanspec.Job) corev1.ResourceRequirements {
	requests, limits := merge(base.Requests, job.Resources.Requests), merge(base.Limits)
	if most := job.MaxMemory; !most.IsZero() && (limits.Memory().IsZero() || limits.Memory().Cmp(most) > 0) {
		limits[corev1.ResourceMemory] = most
	}
	limits = merge(limits, job.Resources.Limits)
	for name, limit := range limits {
		request := requests[name]
		if _, chosen := job.Resources.Requests[name]; request.Cmp(limit) > 0 && chosen {
			limits[name] = request
		} else if request.Cmp(limit) > 0 {
			requests[name] = limit
		}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

// raiseMemory lifts the limit to what an image has needed, within most. It returns the limit to try
// after this one, or zero if there is none.
func raiseMemory(resources *corev1.ResourceRequirements, needed, most int64) (next int64) {
	limit := resources.Limits.Memory().Value()
	if raised := min(needed, most); limit > 0 && raised > limit {
		// It is known to use more than half, so the scheduler should find that much room.
		resources.Requests[corev1.ResourceMemory] = *resource.NewQuantity(max(resources.Requests.Memory().Value(), raised/2), resource.BinarySI)
		resources.Limits[corev1.ResourceMemory], limit = *resource.NewQuantity(raised, resource.BinarySI), raised
	}
	if limit == 0 || limit >= most {
		return 0
	}
	return min(2*limit, most)
}
