package scanspec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Job is a valid spec.job. A zero field leaves the installation's setting.
type Job struct {
	Resources                             corev1.ResourceRequirements
	MaxMemory                             resource.Quantity
	Timeout                               time.Duration
	BackoffLimit                          *int32
	MaxConcurrent                         int
	ServiceAccountName, PriorityClassName string
	NodeSelector, Labels, Annotations     map[string]string
	Tolerations                           []corev1.Toleration
	ScannerArgs                           []string
}

// minMemory is far below any use. It catches 512m, which is half a byte, and 512, which is not much more.
const minMemory = 1 << 20

func parseJob(found *findings, spec *kusari.JobSettings) (job Job) {
	if spec == nil {
		return job
	}
	job.NodeSelector = parseLabels(found, "job.nodeSelector", spec.NodeSelector)
	job.Labels = parseLabels(found, "job.podLabels", spec.PodLabels)
	job.Annotations = parseKeys(found, "job.podAnnotations", spec.PodAnnotations)
	job.ScannerArgs = parseArgs(found, spec.ScannerArgs)
	if spec.Resources != nil {
		job.Resources = parseResources(found, spec.Resources)
	}
	if !blank(string(spec.MaxMemory)) {
		job.MaxMemory = parseQuantity(found, "job.maxMemory", spec.MaxMemory, minMemory)
	}
	if !blank(spec.Timeout) {
		var err error
		if job.Timeout, err = schedule.ParseDuration(spec.Timeout); err != nil {
			found.add("job.timeout", spec.Timeout, err.Error())
		} else if job.Timeout < 2*time.Second {
			found.add("job.timeout", spec.Timeout, "no Job is that fast; use a longer one, such as 30m")
		}
	}
	if spec.BackoffLimit != nil {
		job.BackoffLimit = new(parseCount(found, "job.backoffLimit", *spec.BackoffLimit, 0))
	}
	if spec.MaxConcurrent != nil {
		job.MaxConcurrent = int(parseCount(found, "job.maxConcurrent", *spec.MaxConcurrent, 1))
	}
	if !blank(spec.ServiceAccountName) {
		job.ServiceAccountName = parseName(found, "job.serviceAccountName", spec.ServiceAccountName, "ServiceAccount")
	}
	if !blank(spec.PriorityClassName) {
		job.PriorityClassName = parseName(found, "job.priorityClassName", spec.PriorityClassName, "PriorityClass")
	}
	for i, toleration := range spec.Tolerations {
		job.Tolerations = append(job.Tolerations, parseToleration(found, fmt.Sprintf("job.tolerations[%d]", i), toleration))
	}
	return job
}

func parseCount(found *findings, field string, count, least int64) int32 {
	const most = 10000
	if count < least || count > most {
		found.addf("spec.%s is %d: use a number from %d to %d", field, count, least, most)
	}
	return int32(count)
}

// amount has no exponent, since a large one keeps resource.ParseQuantity busy for hours.
var amount = regexp.MustCompile(`^[0-9]{1,15}(\.[0-9]{1,9})?([mkMGT]|[KMGT]i)?$`)

func parseQuantity(found *findings, field string, text kusari.Quantity, least int64) resource.Quantity {
	// GB and GiB can mean only G and Gi.
	clean := strings.TrimSuffix(strings.ReplaceAll(string(text), " ", ""), "B")
	if !amount.MatchString(clean) {
		found.add(field, string(text), "that is not an amount; write one such as 500m of CPU, or 2Gi of memory")
		return resource.Quantity{}
	}
	quantity := resource.MustParse(clean)
	if quantity.CmpInt64(least) < 0 || quantity.CmpInt64(1<<50) > 0 {
		found.add(field, string(text), "that is out of range; write bytes with a unit, such as 512Mi")
	}
	return quantity
}

func parseResources(found *findings, spec *kusari.Resources) corev1.ResourceRequirements {
	parse := func(block string, amounts map[string]kusari.Quantity, leastBytes int64) corev1.ResourceList {
		list := corev1.ResourceList{}
		for _, key := range slices.Sorted(maps.Keys(amounts)) {
			switch name, field := corev1.ResourceName(key), fmt.Sprintf("job.resources.%s.%.64s", block, key); name {
			case corev1.ResourceCPU:
				list[name] = parseQuantity(found, field, amounts[key], 0)
			case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
				list[name] = parseQuantity(found, field, amounts[key], leastBytes)
			default:
				found.addf("spec.%s is not a resource that a Job uses: set cpu, memory or ephemeral-storage", field)
			}
		}
		return list
	}
	resources := corev1.ResourceRequirements{Requests: parse("requests", spec.Requests, 0), Limits: parse("limits", spec.Limits, minMemory)}
	for _, name := range slices.Sorted(maps.Keys(resources.Limits)) {
		if limit, request := resources.Limits[name], resources.Requests[name]; !limit.IsZero() && request.Cmp(limit) > 0 {
			found.add("job.resources.requests."+string(name), request.String(), "that is above its limit of "+limit.String()+"; lower it, or raise the limit")
		}
	}
	return resources
}

func parseKeys(found *findings, field string, pairs map[string]string) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if len(validation.IsQualifiedName(key)) > 0 {
			found.addf("spec.%s has the key %.120q: write one such as team or example.com/team", field, key)
		} else if strings.HasPrefix(key, "stocktake.dev/") || strings.HasPrefix(key, "kusari.dev/") {
			found.addf("spec.%s has the key %q: that prefix is Stocktake's own; use another", field, key)
		}
	}
	return pairs
}

func parseLabels(found *findings, field string, pairs map[string]string) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if len(validation.IsValidLabelValue(pairs[key])) > 0 {
			found.add(fmt.Sprintf("%s.%.64s", field, key), pairs[key], "that cannot be a label's value; use up to 63 letters, digits, dots, dashes and underscores")
		}
	}
	return parseKeys(found, field, pairs)
}

func parseToleration(found *findings, field string, spec kusari.Toleration) corev1.Toleration {
	if !slices.Contains([]string{"", "Equal", "Exists"}, spec.Operator) {
		found.add(field+".operator", spec.Operator, "use Equal or Exists")
	}
	if !slices.Contains([]string{"", "NoSchedule", "PreferNoSchedule", "NoExecute"}, spec.Effect) {
		found.add(field+".effect", spec.Effect, "use NoSchedule, PreferNoSchedule or NoExecute")
	}
	return corev1.Toleration{
		Key: spec.Key, Operator: corev1.TolerationOperator(spec.Operator), Value: spec.Value,
		Effect: corev1.TaintEffect(spec.Effect), TolerationSeconds: spec.TolerationSeconds,
	}
}

// parseArgs refuses the flags that would make an SBOM describe something other than its image.
func parseArgs(found *findings, args []string) []string {
	for i, arg := range args {
		if flag, _, _ := strings.Cut(arg, "="); slices.Contains([]string{"--image", "--image-src", "--image-platform", "--path", "--format", "--output", "--report"}, flag) {
			found.add(fmt.Sprintf("job.scannerArgs[%d]", i), arg, "Stocktake decides that for each Job; remove it")
		}
	}
	return args
}
