// Package jobspec builds the Job for one attempt at one image. It does no I/O.
package jobspec

import (
	"errors"
	"maps"
	"math"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// RefHashLabel holds the <image-hash> of a Job's first ref.
const RefHashLabel = "kusari.dev/image-ref-hash"

const (
	// claimLabel, with a claim's hash, marks the pods that have to share a node because they share it.
	// The chart gives it to the catalog too.
	claimLabel = "claim.stocktake.dev/"
	// exitKilled is the exit code after SIGKILL. The same memory limit would give it again.
	exitKilled = 137
)

// Request is what differs from Job to Job.
type Request struct {
	ScanUID types.UID
	Plan    *scanspec.Plan
	Task    *task.Task
	// Permit is nil unless the scan is a tenant's.
	Permit *statemsg.Grants
	// Owners hold the Job and its Secrets, so that they go when Stocktake is uninstalled.
	Owners []metav1.OwnerReference
	// OneNode is set when the output is a claim that only one node can mount at a time.
	OneNode bool
	// Cache is set when the Job mounts the layer cache, and CacheOneNode when that is such a claim too.
	Cache, CacheOneNode bool
	// Memory is the limit in bytes that earlier Jobs showed the image to need, if they did.
	Memory int64
	// Logins apply to the image. StoreKeys are the output's, when its Secret is in another namespace.
	Logins    keyring.Keyring
	StoreKeys map[string][]byte
}

func (r Request) name() string {
	return names.Job(r.Task.Owner.Name, string(r.ScanUID), r.Task.Run, r.Task.Key, r.Task.Attempt)
}

// Build returns the Job, and the Secrets to create before it. Its pod passes Pod Security
// "restricted" and has no API token. An error is a mistake in the scan's spec.
func Build(settings Settings, request Request) (*batchv1.Job, []*corev1.Secret, error) {
	t := new(*request.Task)
	request.Task, settings = t, settings.with(request.Plan.Job)
	t.ScratchBytes = settings.Scratch.Value()
	t.NextMemoryLimit = raiseMemory(&settings.Pod.Resources, request.Memory, settings.MaxMemory.Value())
	if err := errors.Join(settings.Identity.grant(&settings.Pod, request), askInjector(&settings, t.Output.Vault)); err != nil {
		return nil, nil, err
	}
	labels := map[string]string{
		names.PartOfLabel:             names.PartOf,
		"app.kubernetes.io/component": "scan-job",
		stocktake.ScanUIDLabel:        string(request.ScanUID),
		stocktake.ScanNameLabel:       names.Label(t.Owner.Name),
		RefHashLabel:                  imageref.Hash(t.Image.Refs[0]),
	}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: settings.Namespace, Name: request.name(), Labels: labels, OwnerReferences: request.Owners},
		Spec: batchv1.JobSpec{
			BackoffLimit:          settings.Pod.BackoffLimit,
			ActiveDeadlineSeconds: new(int64(math.Ceil(settings.Timeout.Seconds()))),
			PodFailurePolicy:      failurePolicy(),
			Template:              template(settings, request, labels),
		},
	}, secrets(settings.Namespace, request, labels), nil
}

func failurePolicy() *batchv1.PodFailurePolicy {
	return &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
		// First, because a drained or preempted pod also exits with exitKilled.
		Action:          batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
	}, {
		Action: batchv1.PodFailurePolicyActionFailJob,
		OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
			Operator: batchv1.PodFailurePolicyOnExitCodesOpIn,
			Values:   []int32{report.ExitUsage, report.ExitPermanent, exitKilled},
		},
	}}}
}

func template(settings Settings, request Request, ours map[string]string) corev1.PodTemplateSpec {
	pod := settings.Pod
	// A mesh's sidecar starts after the init containers that need the network, and never exits.
	labels := merge(map[string]string{"sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"}, pod.Labels, ours)
	annotations := merge(map[string]string{"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"},
		pod.Annotations, map[string]string{task.Annotation: request.Task.Encode()})
	spec := corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		ServiceAccountName:            pod.ServiceAccountName,
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		ImagePullSecrets:              pod.ImagePullSecrets,
		NodeSelector:                  merge(map[string]string{corev1.LabelOSStable: "linux"}, pod.NodeSelector),
		Tolerations:                   pod.Tolerations,
		PriorityClassName:             pod.PriorityClassName,
		TerminationGracePeriodSeconds: new(int64(10)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true),
			RunAsUser:    pod.RunAsUser,
			FSGroup:      pod.FSGroup,
			// The default would walk every stored SBOM before each Job.
			FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	addContainers(&spec, settings, request)
	var shared string
	if request.OneNode {
		shared = claimLabel + names.Hash(request.Task.Output.Root)
		labels[shared] = ""
	}
	if request.CacheOneNode { // more Jobs share it than any output
		shared = claimLabel + names.Hash(settings.Cache.ClaimName)
		labels[shared] = ""
	}
	if shared != "" {
		// The first such pod matches its own term, so it may go anywhere.
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{shared: ""}},
				TopologyKey:   corev1.LabelHostname,
			}},
		}}
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations}, Spec: spec}
}

// merge lets later maps win.
func merge[M ~map[K]V, K comparable, V any](layers ...M) M {
	merged := M{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

// TaskOf returns the task that a Job was built with.
func TaskOf(job *batchv1.Job) (*task.Task, error) {
	return task.Decode(job.Spec.Template.Annotations[task.Annotation])
}
