package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
)

// Settings apply to every Job. They come from the chart, through the dispatcher's flags.
type Settings struct {
	// Namespace is the release namespace, where all Jobs run.
	Namespace     string
	Cluster       string
	ScannerImage  string
	TransferImage string
	Timeout       time.Duration
	// MaxMemory caps the memory limit, which is raised after each OOM kill.
	MaxMemory resource.QuantityValue
	// Scratch is the size limit of each emptyDir volume.
	Scratch resource.QuantityValue
	// CABundle names a ConfigMap of extra root certificates.
	CABundle   string
	Registries registries.Config
	Cache      Cache
	Proxy      Proxy
	Identity   Identity
	// Injector is true if the injector add-on runs in NRI mode, which keeps credentials out of pod specs.
	Injector bool
	Pod      Pod
}

// Cache is the PVC in which the built-in scanner caches what it reads from image layers.
type Cache struct {
	ClaimName string            `json:"claimName,omitempty"`
	Size      resource.Quantity `json:"size,omitzero"`
}

// Proxy configures the Jobs' HTTP proxy.
type Proxy struct {
	// Secret names a Secret with HTTP_PROXY, HTTPS_PROXY and NO_PROXY. The URLs may contain a password.
	Secret string `json:"secret,omitempty"`
	// NoCredentials is true if the URLs contain no password, so a custom scanner may get them too.
	NoCredentials bool `json:"open,omitempty"`
}

// Pod holds the chart's values for a Job's pod.
type Pod struct {
	ServiceAccountName string                        `json:"serviceAccountName,omitempty"`
	ImagePullSecrets   []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	ImagePullPolicy    corev1.PullPolicy             `json:"imagePullPolicy,omitempty"`
	// RunAsUser and FSGroup are unset where the cluster assigns them, as OpenShift does.
	RunAsUser *int64 `json:"runAsUser,omitempty"`
	FSGroup   *int64 `json:"fsGroup,omitempty"`
	// Resources apply to each container. The containers run one after another, so they do not add up.
	Resources         corev1.ResourceRequirements `json:"resources,omitzero"`
	BackoffLimit      *int32                      `json:"backoffLimit,omitempty"`
	NodeSelector      map[string]string           `json:"nodeSelector,omitempty"`
	Tolerations       []corev1.Toleration         `json:"tolerations,omitempty"`
	PriorityClassName string                      `json:"priorityClassName,omitempty"`
	Labels            map[string]string           `json:"podLabels,omitempty"`
	Annotations       map[string]string           `json:"podAnnotations,omitempty"`
}

// Defaults returns the settings that apply when no flag is given.
func Defaults() Settings {
	return Settings{
		Timeout:   30 * time.Minute,
		MaxMemory: resource.QuantityValue{Quantity: resource.MustParse("4Gi")},
		Scratch:   resource.QuantityValue{Quantity: resource.MustParse("20Gi")},
		Pod: Pod{
			RunAsUser:    new(int64(65532)),
			FSGroup:      new(int64(65532)),
			BackoffLimit: new(int32(6)),
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{
					corev1.ResourceCPU:    resource.MustParse("100m"),
					corev1.ResourceMemory: resource.MustParse("256Mi"),
				},
				Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")},
			},
		},
	}
}

// Register adds the flags that set s.
func (s *Settings) Register(flags *pflag.FlagSet) {
	flags.StringVar(&s.ScannerImage, "scanner-image", "", "the built-in scanner's `image` (required)")
	flags.StringVar(&s.TransferImage, "transfer-image", "", "the `image` that pulls and uploads (required)")
	flags.DurationVar(&s.Timeout, "job-timeout", s.Timeout, "how long a Job may take, including its retries")
	flags.Var(&s.MaxMemory, "job-max-memory", "the highest memory limit that a Job gets after OOM kills")
	flags.Var(&s.Scratch, "job-scratch", "how much of its node's disk a Job's container may fill")
	flags.Var(app.JSON(&s.Cache), "job-cache", "the claimName and size of the built-in scanner's layer cache")
	flags.Var(app.JSON(&s.Proxy), "proxy",
		"the secret that holds the Jobs' proxy, and whether it is open to a custom scanner")
	flags.Var(app.JSON(&s.Identity), "workload-identity",
		"the clouds whose registries are accessed with workload identity, and the serviceAccountName that has it")
	flags.BoolVar(&s.Injector, "injector", false, "the injector add-on runs in NRI mode, so outputs may use Vault")
	flags.StringVar(&s.CABundle, "ca-bundle", "", "a `ConfigMap` of root certificates that Jobs also trust")
	flags.Var(app.JSON(&s.Registries), "registries", "mirrors and plainHTTP, as in the chart's registries")
	flags.Var(app.JSON(&s.Pod), "job-pod", "settings of each Job's pod, with the keys of the chart's jobs.pod")
}

// Validate checks the values that flag parsing does not check.
func (s *Settings) Validate() error {
	var errs []error
	if _, err := imageref.Parse(s.ScannerImage); err != nil {
		errs = append(errs, fmt.Errorf("--scanner-image: %w", err))
	}
	if _, err := imageref.Parse(s.TransferImage); err != nil {
		errs = append(errs, fmt.Errorf("--transfer-image: %w", err))
	}
	if err := s.Registries.Validate(); err != nil {
		errs = append(errs, fmt.Errorf("--registries: %w", err))
	}
	for _, cloud := range s.Identity.Clouds {
		if cloud != registries.AWS && cloud != registries.Google && cloud != registries.Azure {
			errs = append(errs, fmt.Errorf("--workload-identity: %q is not a cloud; use aws, google or azure", cloud))
		}
	}
	return errors.Join(errs...)
}

// withOverrides returns the settings with a scan's spec.job applied. The pod's labels, annotations and
// resources are copies, so the caller may modify them.
func (s Settings) withOverrides(job scanspec.Job) Settings {
	s.Timeout = cmp.Or(job.Timeout, s.Timeout)
	s.Pod.BackoffLimit = cmp.Or(job.BackoffLimit, s.Pod.BackoffLimit)
	s.Pod.PriorityClassName = cmp.Or(job.PriorityClassName, s.Pod.PriorityClassName)
	s.Pod.NodeSelector = merge(s.Pod.NodeSelector, job.NodeSelector)
	s.Pod.Labels = merge(s.Pod.Labels, job.Labels)
	s.Pod.Annotations = merge(s.Pod.Annotations, job.Annotations)
	s.Pod.Tolerations = slices.Concat(s.Pod.Tolerations, job.Tolerations)
	s.Pod.Resources = mergeResources(s.Pod.Resources, job)

	if !job.MaxMemory.IsZero() {
		s.MaxMemory.Quantity = job.MaxMemory
	}
	if limit := s.Pod.Resources.Limits.StorageEphemeral(); !limit.IsZero() {
		s.Scratch.Quantity = *limit
	}
	return s
}
