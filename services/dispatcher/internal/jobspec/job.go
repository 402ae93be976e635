// Package jobspec builds the Job for one attempt to scan one image. It does no I/O.
//
// Package jobcreator supplies the Request and creates the result. The Job's pod runs these containers in order:
//
//   - PullContainer (cmd/transfer) saves the image as a tarball. It runs only for a custom scanner,
//     which is the image in spec.mikebomImage.
//   - ScanContainer writes the SBOM. The built-in scanner (cmd/scanner) pulls the image itself.
//   - UploadContainer (cmd/transfer) stores the SBOM in the scan's output.
//
// A check Job has only UploadContainer, which confirms an SBOM that is already stored.
//
// The containers get their instructions as a task.Task, and answer with a report.Report.
package jobspec

import (
	"errors"
	"maps"
	"math"
	"time"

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

// RefHashLabel holds the imageref.Hash of the first ref of a Job's image.
const RefHashLabel = "kusari.dev/image-ref-hash"

// exitKilled is the exit code after SIGKILL. A retry with the same memory limit would be killed again.
const exitKilled = 137

// Request holds the inputs that differ from Job to Job.
type Request struct {
	ScanUID types.UID
	Spec    *scanspec.Spec
	Task    *task.Task
	// Grants is nil unless the scan belongs to a tenant.
	Grants *statemsg.Grants
	// Owners own the Job and its Secrets, so that uninstalling Stocktake deletes them.
	Owners []metav1.OwnerReference

	// Catalog is nil if the catalog is disabled or unavailable.
	Catalog *Catalog
	// Now is when the Job is created. Its token for the catalog expires soon after its timeout.
	Now time.Time
	// OutputSingleNode is true if the output is a PVC that only one node can mount at a time.
	OutputSingleNode bool
	// UseCache is true if the Job mounts the layer cache.
	UseCache bool
	// CacheSingleNode is true if only one node at a time can mount the layer cache.
	CacheSingleNode bool
	// MemoryLimit is how many bytes the image needs, if an earlier Job ran out of memory. Otherwise it is zero.
	MemoryLimit int64

	// PullCredentials are the registry credentials that apply to the image.
	PullCredentials keyring.Keyring
	// OutputSecretData is a copy of the output's credentials. It is nil unless their Secret is outside
	// the release namespace.
	OutputSecretData map[string][]byte
}

func (r Request) jobName() string {
	return names.Job(r.Task.Owner.Name, string(r.ScanUID), r.Task.Run, r.Task.Key, r.Task.Attempt)
}

func (r Request) hasCustomScanner() bool { return r.Spec.ScannerImage != "" && !r.Task.Check }

// Build returns the Job, and the Secrets to create before it. The Job's pod meets the "restricted" Pod Security
// Standard and has no API token. An error means a mistake in the scan's spec.
func Build(settings Settings, request Request) (*batchv1.Job, []*corev1.Secret, error) {
	// The steps below modify the settings and the task, so they work on copies.
	settings = settings.withOverrides(request.Spec.Job)
	jobTask := new(*request.Task)
	request.Task = jobTask

	if request.Catalog != nil {
		jobTask.CatalogURL = request.Catalog.URL
	}
	jobTask.ScratchBytes = settings.Scratch.Value()
	maxMemory := settings.MaxMemory.Value()
	raiseMemoryLimit(&settings.Pod.Resources, min(request.MemoryLimit, maxMemory))
	jobTask.NextMemoryLimit = nextMemoryLimit(settings.Pod.Resources, maxMemory)

	identityErr := settings.Identity.apply(&settings.Pod, request)
	vaultErr := requestVaultInjection(&settings, jobTask.Output.Vault)
	catalogData, tokenErr := catalogSecretData(request, settings.Timeout)
	if err := errors.Join(identityErr, vaultErr, tokenErr); err != nil {
		return nil, nil, err
	}

	labels := map[string]string{
		names.PartOfLabel:             names.PartOf,
		"app.kubernetes.io/component": "scan-job",
		stocktake.ScanUIDLabel:        string(request.ScanUID),
		stocktake.ScanNameLabel:       names.Label(jobTask.Owner.Name),
		RefHashLabel:                  imageref.Hash(jobTask.Image.Refs[0]),
	}
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       settings.Namespace,
			Name:            request.jobName(),
			Labels:          labels,
			OwnerReferences: request.Owners,
		},
		Spec: batchv1.JobSpec{
			BackoffLimit:          settings.Pod.BackoffLimit,
			ActiveDeadlineSeconds: new(int64(math.Ceil(settings.Timeout.Seconds()))),
			PodFailurePolicy:      podFailurePolicy(),
			Template:              podTemplate(settings, request, labels),
		},
	}
	return job, jobSecrets(settings.Namespace, request, catalogData, labels), nil
}

func podFailurePolicy() *batchv1.PodFailurePolicy {
	ignoreDisruptions := batchv1.PodFailurePolicyRule{
		Action: batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{
			{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue},
		},
	}
	failWithoutRetry := batchv1.PodFailurePolicyRule{
		Action: batchv1.PodFailurePolicyActionFailJob,
		OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
			Operator: batchv1.PodFailurePolicyOnExitCodesOpIn,
			Values:   []int32{report.ExitUsage, report.ExitPermanent, exitKilled},
		},
	}
	// The order matters, because a drained or preempted pod also exits with exitKilled.
	return &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{ignoreDisruptions, failWithoutRetry}}
}

// merge returns a new map with the entries of all layers. Later layers take precedence.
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
