package jobcreator

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/queue"
)

// newRequest gathers everything that jobspec.Build needs for the candidate's Job.
func (b *Batch) newRequest(
	ctx context.Context, candidate queue.Candidate, storage storage, status stocktake.ImageScanStatus,
	next progress.NextJob,
) (jobspec.Request, error) {
	jobTask := newTask(b.Jobs, candidate, status)
	setPurpose(jobTask, candidate.Run, next)
	request := jobspec.Request{
		ScanUID:          candidate.ScanUID,
		Spec:             candidate.Spec,
		Task:             jobTask,
		Grants:           candidate.Scan.Grants,
		Catalog:          b.catalog,
		Now:              b.Clock.Now(),
		OutputSingleNode: storage.outputSingleNode,
		UseCache:         storage.useCache && !jobTask.Check,
		CacheSingleNode:  storage.cacheSingleNode && !jobTask.Check,
		MemoryLimit:      status.MemoryLimit,
		OutputSecretData: storage.secretData,
	}

	var err error
	if jobTask.UsesRegistry() {
		request.PullCredentials, jobTask.CredentialWarnings, err = b.secrets.ForImage(
			ctx, candidate.Image.Pull, request.Grants, jobTask.Repositories())
		if err != nil {
			return jobspec.Request{}, err
		}
	}
	request.Owners, err = b.Owners(ctx)
	return request, err
}

// setPurpose tells a task which kind of Job it is, and what the output already holds.
func setPurpose(t *task.Task, run progress.Run, next progress.NextJob) {
	t.Check = next.Kind != progress.ScanJob
	t.Copy = next.Kind == progress.CopyJob
	t.Requested = run.Cause == kusari.CauseRequested
	if next.Previous == nil {
		return
	}

	// The task must fit in an environment variable, so it leaves out the refs that the image no longer has.
	t.Previous = next.Previous.DeepCopy()
	t.Previous.Refs = slices.DeleteFunc(t.Previous.Refs, func(ref string) bool {
		return !slices.Contains(t.Image.Refs, ref)
	})
	// After an edit, the same location may name another server's bucket, so the SBOM has to be read back too.
	t.Requested = t.Requested || t.Previous.ConfigHash != run.ConfigHash
}

func newTask(settings jobspec.Settings, candidate queue.Candidate, status stocktake.ImageScanStatus) *task.Task {
	return &task.Task{
		Owner: output.Owner{
			Cluster:   settings.Cluster,
			Namespace: candidate.Scan.Namespace,
			Name:      candidate.Scan.Name,
		},
		Run:        candidate.Run.Number,
		Attempt:    progress.NextAttempt(candidate.Run, status),
		ConfigHash: candidate.Run.ConfigHash,
		Scanner:    candidate.Spec.Scanner(settings.ScannerImage),
		Key:        candidate.Image.Key,
		Image:      candidate.Image.Source,
		Format:     candidate.Spec.Format,
		Output:     candidate.Spec.Output,
		Registries: settings.Registries,
	}
}

// Owners returns a reference to the Jobs' ServiceAccount, which exists exactly as long as the Helm release.
func (b *Batch) Owners(ctx context.Context) ([]metav1.OwnerReference, error) {
	name := b.Jobs.Pod.ServiceAccountName
	if name == "" {
		return nil, nil
	}
	account, err := b.secrets.ServiceAccount(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("reading the Jobs' ServiceAccount: %w", err)
	}
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: account.Name, UID: account.UID}}, nil
}
