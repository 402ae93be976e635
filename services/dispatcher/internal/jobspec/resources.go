package jobspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
)

// mergeResources overrides the chart's resources with a scan's. If that puts a request above its limit,
// the value from the chart is adjusted.
func mergeResources(base corev1.ResourceRequirements, job scanspec.Job) corev1.ResourceRequirements {
	requests := merge(base.Requests, job.Resources.Requests)

	limits := merge(base.Limits)
	aboveMaxMemory := limits.Memory().IsZero() || limits.Memory().Cmp(job.MaxMemory) > 0
	if !job.MaxMemory.IsZero() && aboveMaxMemory {
		limits[corev1.ResourceMemory] = job.MaxMemory
	}
	limits = merge(limits, job.Resources.Limits)

	for name, limit := range limits {
		request := requests[name]
		if request.Cmp(limit) <= 0 {
			continue
		}
		if _, setByScan := job.Resources.Requests[name]; setByScan {
			limits[name] = request
		} else {
			requests[name] = limit
		}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

// raiseMemoryLimit raises the memory limit to the given bytes, unless it is already higher or unlimited.
func raiseMemoryLimit(resources *corev1.ResourceRequirements, bytes int64) {
	limit := resources.Limits.Memory().Value()
	if limit <= 0 || bytes <= limit {
		return
	}
	// The image is known to need more than half of the new limit, so the scheduler should reserve that much.
	request := max(resources.Requests.Memory().Value(), bytes/2)
	resources.Requests[corev1.ResourceMemory] = *resource.NewQuantity(request, resource.BinarySI)
	resources.Limits[corev1.ResourceMemory] = *resource.NewQuantity(bytes, resource.BinarySI)
}

// nextMemoryLimit returns the limit to try after an OOM kill, or zero if the limit cannot be raised.
func nextMemoryLimit(resources corev1.ResourceRequirements, maxMemory int64) int64 {
	limit := resources.Limits.Memory().Value()
	if limit == 0 || limit >= maxMemory {
		return 0
	}
	return min(2*limit, maxMemory)
}
