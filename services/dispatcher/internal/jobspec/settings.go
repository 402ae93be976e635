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

// Settings are what the installation decides about its Jobs.
type Settings struct {
	Namespace, Cluster          string
	ScannerImage, TransferImage string
	Timeout                     time.Duration
	// MaxMemory bounds the memory limit after OOM kills, and Scratch each of a pod's empty volumes.
	MaxMemory, Scratch resource.QuantityValue
	// CABundle names a ConfigMap of extra root certificates.
	CABundle   string
	Registries registries.Config
	Cache      Cache
	Proxy      Proxy
	Identity   Identity
	// Injector is set when that add-on runs, and keeps credentials out of pods' specs.
	Injector bool
	Pod      Pod
}

// Cache is the claim in which the built-in scanner keeps what it reads of layers.
type Cache struct {
	ClaimName string            `json:"claimName,omitempty"`
	Size      resource.Quantity `json:"size,omitzero"`
}

// Proxy names a Secret with HTTP_PROXY, HTTPS_PROXY and NO_PROXY, since its URLs may hold a password.
type Proxy struct {
	Secret string `json:"secret,omitempty"`
	// Open is set when they hold none, so that a user's scanner may have them too.
	Open bool `json:"open,omitempty"`
}

// Pod holds the chart's values for a Job's pod.
type Pod struct {
	ServiceAccountName string                        `json:"serviceAccountName,omitempty"`
	ImagePullSecrets   []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	ImagePullPolicy    corev1.PullPolicy             `json:"imagePullPolicy,omitempty"`
	// RunAsUser and FSGroup are unset where the cluster assigns them, as OpenShift does.
	RunAsUser *int64 `json:"runAsUser,omitempty"`
	FSGroup   *int64 `json:"fsGroup,omitempty"`
	// Resources are each container's. They run one after another, so a pod needs them once.
	Resources         corev1.ResourceRequirements `json:"resources,omitzero"`
	BackoffLimit      *int32                      `json:"backoffLimit,omitempty"`
	NodeSelector      map[string]string           `json:"nodeSelector,omitempty"`
	Tolerations       []corev1.Toleration         `json:"tolerations,omitempty"`
	PriorityClassName string                      `json:"priorityClassName,omitempty"`
	Labels            map[string]string           `json:"podLabels,omitempty"`
	Annotations       map[string]string           `json:"podAnnotations,omitempty"`
}

// Defaults returns the settings that hold without flags.
func Defaults() Settings {
	settings := Settings{Timeout: 30 * time.Minute, Pod: Pod{
		RunAsUser:    new(int64(65532)),
		FSGroup:      new(int64(65532)),
		BackoffLimit: new(int32(6)),
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")},
		},
	}}
	settings.MaxMemory.Quantity, settings.Scratch.Quantity = resource.MustParse("4Gi"), resource.MustParse("20Gi")
	return settings
}

// Register adds the flags that set s.
func (s *Settings) Register(flags *pflag.FlagSet) {
	flags.StringVar(&s.ScannerImage, "scanner-image", "", "the built-in scanner's `image` (required)")
	flags.StringVar(&s.TransferImage, "transfer-image", "", "the `image` that pulls and uploads (required)")
	flags.DurationVar(&s.Timeout, "job-timeout", s.Timeout, "how long a Job may take, with its retries")
	flags.Var(&s.MaxMemory, "job-max-memory", "the highest memory limit that a Job gets after running out")
	flags.Var(&s.Scratch, "job-scratch", "how much of its node's disk a Job's container may fill")
	flags.Var(app.JSON(&s.Cache), "job-cache", "the claimName and size of the built-in scanner's layer cache")
	flags.Var(app.JSON(&s.Proxy), "proxy", "the secret that holds the Jobs' proxy, and whether it is open to a user's scanner")
	flags.Var(app.JSON(&s.Identity), "workload-identity", "the clouds whose registries take a pod's identity, and the serviceAccountName that has it")
	flags.BoolVar(&s.Injector, "injector", false, "the injector add-on runs in NRI mode, so outputs may use Vault")
	flags.StringVar(&s.CABundle, "ca-bundle", "", "a `ConfigMap` of root certificates that Jobs also trust")
	flags.Var(app.JSON(&s.Registries), "registries", "mirrors and plainHTTP, as in the chart's registries")
	flags.Var(app.JSON(&s.Pod), "job-pod", "settings of each Job's pod, with the keys of the chart's jobs.pod")
}

// Validate checks what the flags' types do not.
func (s *Settings) Validate() error {
	var errs []error
	for _, flag := range [][2]string{{"scanner-image", s.ScannerImage}, {"transfer-image", s.TransferImage}} {
		if _, err := imageref.Parse(flag[1]); err != nil {
			errs = append(errs, fmt.Errorf("--%s: %w", flag[0], err))
		}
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

// with returns the settings of a scan's Jobs. It shares no map or list that it changes.
func (s Settings) with(job scanspec.Job) Settings {
	s.Timeout = cmp.Or(job.Timeout, s.Timeout)
	s.Pod.BackoffLimit = cmp.Or(job.BackoffLimit, s.Pod.BackoffLimit)
	s.Pod.PriorityClassName = cmp.Or(job.PriorityClassName, s.Pod.PriorityClassName)
	s.Pod.NodeSelector = merge(s.Pod.NodeSelector, job.NodeSelector)
	s.Pod.Labels, s.Pod.Annotations = merge(s.Pod.Labels, job.Labels), merge(s.Pod.Annotations, job.Annotations)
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
