package scanspec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const minTimeout = 2 * time.Second

// reservedFlags are the scanner flags that could make an SBOM describe something other than its image.
var reservedFlags = []string{"--image", "--image-src", "--image-platform", "--path", "--format", "--output", "--report"}

// Job is a valid spec.job. For a field that is zero, the dispatcher uses its default.
type Job struct {
	Resources          corev1.ResourceRequirements
	MaxMemory          resource.Quantity
	Timeout            time.Duration
	BackoffLimit       *int32
	MaxConcurrent      int
	ServiceAccountName string
	PriorityClassName  string
	NodeSelector       map[string]string
	Labels             map[string]string
	Annotations        map[string]string
	Tolerations        []corev1.Toleration
	ScannerArgs        []string
}

func parseJob(errs *fieldErrors, spec *kusari.JobSettings) Job {
	if spec == nil {
		return Job{}
	}

	validateLabels(errs, "job.nodeSelector", spec.NodeSelector)
	validateLabels(errs, "job.podLabels", spec.PodLabels)
	validateKeys(errs, "job.podAnnotations", spec.PodAnnotations)
	validateScannerArgs(errs, spec.ScannerArgs)
	job := Job{
		NodeSelector: spec.NodeSelector,
		Labels:       spec.PodLabels,
		Annotations:  spec.PodAnnotations,
		ScannerArgs:  spec.ScannerArgs,
	}

	if spec.Resources != nil {
		job.Resources = parseResources(errs, spec.Resources)
	}
	if !isBlank(string(spec.MaxMemory)) {
		job.MaxMemory = parseQuantity(errs, "job.maxMemory", spec.MaxMemory, minLimitBytes)
	}
	if !isBlank(spec.Timeout) {
		job.Timeout = parseTimeout(errs, spec.Timeout)
	}
	if spec.BackoffLimit != nil {
		job.BackoffLimit = new(parseCount(errs, "job.backoffLimit", *spec.BackoffLimit, 0))
	}
	if spec.MaxConcurrent != nil {
		job.MaxConcurrent = int(parseCount(errs, "job.maxConcurrent", *spec.MaxConcurrent, 1))
	}
	if !isBlank(spec.ServiceAccountName) {
		job.ServiceAccountName = parseName(errs, "job.serviceAccountName", spec.ServiceAccountName, "ServiceAccount")
	}
	if !isBlank(spec.PriorityClassName) {
		job.PriorityClassName = parseName(errs, "job.priorityClassName", spec.PriorityClassName, "PriorityClass")
	}
	for i, toleration := range spec.Tolerations {
		field := fmt.Sprintf("job.tolerations[%d]", i)
		job.Tolerations = append(job.Tolerations, parseToleration(errs, field, toleration))
	}
	return job
}

func parseTimeout(errs *fieldErrors, text string) time.Duration {
	timeout, err := schedule.ParseDuration(text)
	if err != nil {
		errs.add("job.timeout", text, err.Error())
	} else if timeout < minTimeout {
		errs.add("job.timeout", text, "no Job is that fast; use a longer one, such as 30m")
	}
	return timeout
}

func parseCount(errs *fieldErrors, field string, count, minimum int64) int32 {
	const maximum = 10000
	if count < minimum || count > maximum {
		errs.addf("spec.%s is %d: use a number from %d to %d", field, count, minimum, maximum)
	}
	return int32(count)
}

// validateKeys checks the keys of labels or annotations.
func validateKeys(errs *fieldErrors, field string, pairs map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		switch {
		case len(validation.IsQualifiedName(key)) > 0:
			errs.addf("spec.%s has the key %.120q: write one such as team or example.com/team", field, key)
		case strings.HasPrefix(key, "stocktake.dev/"), strings.HasPrefix(key, "kusari.dev/"):
			errs.addf("spec.%s has the key %q: that prefix is reserved for Stocktake; use another", field, key)
		}
	}
}

func validateLabels(errs *fieldErrors, field string, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if len(validation.IsValidLabelValue(labels[key])) > 0 {
			errs.add(fmt.Sprintf("%s.%.64s", field, key), labels[key],
				"that cannot be a label's value; use up to 63 letters, digits, dots, dashes and underscores")
		}
	}
	validateKeys(errs, field, labels)
}

func parseToleration(errs *fieldErrors, field string, spec kusari.Toleration) corev1.Toleration {
	if !slices.Contains([]string{"", "Equal", "Exists"}, spec.Operator) {
		errs.add(field+".operator", spec.Operator, "use Equal or Exists")
	}
	if !slices.Contains([]string{"", "NoSchedule", "PreferNoSchedule", "NoExecute"}, spec.Effect) {
		errs.add(field+".effect", spec.Effect, "use NoSchedule, PreferNoSchedule or NoExecute")
	}
	return corev1.Toleration{
		Key:               spec.Key,
		Operator:          corev1.TolerationOperator(spec.Operator),
		Value:             spec.Value,
		Effect:            corev1.TaintEffect(spec.Effect),
		TolerationSeconds: spec.TolerationSeconds,
	}
}

func validateScannerArgs(errs *fieldErrors, args []string) {
	for i, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		if slices.Contains(reservedFlags, flag) {
			errs.add(fmt.Sprintf("job.scannerArgs[%d]", i), arg, "Stocktake sets that flag for each Job; remove it")
		}
	}
}
