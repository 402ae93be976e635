package scanspec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const (
	// minLimitBytes is far below any real limit. It catches a wrong unit: 512m is half a byte, and 512 is
	// 512 bytes.
	minLimitBytes = 1 << 20
	maxQuantity   = 1 << 50
)

// quantityPattern allows no exponent, because a large one keeps resource.ParseQuantity busy for hours.
var quantityPattern = regexp.MustCompile(`^[0-9]{1,15}(\.[0-9]{1,9})?([mkMGT]|[KMGT]i)?$`)

func parseQuantity(errs *fieldErrors, field string, text kusari.Quantity, minimum int64) resource.Quantity {
	// Accept "2 GB" and "2 GiB", which can only mean 2G and 2Gi.
	normalized := strings.TrimSuffix(strings.ReplaceAll(string(text), " ", ""), "B")
	if !quantityPattern.MatchString(normalized) {
		errs.add(field, string(text), "that is not an amount; write one such as 500m of CPU, or 2Gi of memory")
		return resource.Quantity{}
	}

	quantity := resource.MustParse(normalized)
	if quantity.CmpInt64(minimum) < 0 || quantity.CmpInt64(maxQuantity) > 0 {
		errs.add(field, string(text), "that is out of range; write bytes with a unit, such as 512Mi")
	}
	return quantity
}

func parseResources(errs *fieldErrors, spec *kusari.Resources) corev1.ResourceRequirements {
	resources := corev1.ResourceRequirements{
		Requests: parseResourceList(errs, "job.resources.requests", spec.Requests, 0),
		Limits:   parseResourceList(errs, "job.resources.limits", spec.Limits, minLimitBytes),
	}

	for _, name := range slices.Sorted(maps.Keys(resources.Limits)) {
		limit := resources.Limits[name]
		request := resources.Requests[name]
		if !limit.IsZero() && request.Cmp(limit) > 0 {
			errs.add("job.resources.requests."+string(name), request.String(),
				"that is above its limit of "+limit.String()+"; lower it, or raise the limit")
		}
	}
	return resources
}

func parseResourceList(
	errs *fieldErrors, listField string, quantities map[string]kusari.Quantity, minBytes int64,
) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, key := range slices.Sorted(maps.Keys(quantities)) {
		name := corev1.ResourceName(key)
		field := fmt.Sprintf("%s.%.64s", listField, key)
		switch name {
		case corev1.ResourceCPU:
			list[name] = parseQuantity(errs, field, quantities[key], 0)
		case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
			list[name] = parseQuantity(errs, field, quantities[key], minBytes)
		default:
			errs.addf("spec.%s is not a resource that a Job uses: set cpu, memory or ephemeral-storage", field)
		}
	}
	return list
}
