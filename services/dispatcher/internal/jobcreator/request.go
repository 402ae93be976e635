package jobcreator

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/queue"
)

// newRequest gathers everything that jobspec.Build needs for the candidate's Job.
func (b *Batch) newRequest(
	ctx context.Context, candidate queue.Candidate, storage storage, status stocktake.ImageScanStatus,
) (jobspec.Request, error) {
	grants := candidate.Scan.Grants
	jobTask := newTask(b.Jobs, candidate, status)

	credentials, warnings, err := b.secrets.ForImage(ctx, candidate.Image.Pull, grants, jobTask.Repositories())
	if err != nil {
		return jobspec.Request{}, err
	}
	jobTask.CredentialWarnings = warnings

	owners, err := b.owners(ctx)
	if err != nil {
		return jobspec.Request{}, err
	}

	return jobspec.Request{
		ScanUID:          candidate.ScanUID,
		Spec:             candidate.Spec,
		Task:             jobTask,
		Grants:           grants,
		Owners:           owners,
		OutputSingleNode: storage.outputSingleNode,
		UseCache:         storage.useCache,
		CacheSingleNode:  storage.cacheSingleNode,
		MemoryLimit:      status.MemoryLimit,
		PullCredentials:  credentials,
		OutputSecretData: storage.secretData,
	}, nil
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

// owners returns a reference to the Jobs' ServiceAccount, which exists exactly as long as the Helm release.
func (b *Batch) owners(ctx context.Context) ([]metav1.OwnerReference, error) {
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
