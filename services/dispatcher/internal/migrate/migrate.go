// Package migrate deletes the Jobs that the original operator, which Stocktake replaces, left in the release
// namespace. Stocktake cannot read their results, and one that is still running would overwrite Stocktake's SBOMs.
package migrate

import (
	"context"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

const (
	legacyJobPrefix = "nsscan-"
	retryInterval   = 10 * time.Second
)

// Setup makes each new leader delete the original operator's Jobs, retrying until that succeeds.
func Setup(svc *service.Service) error {
	return svc.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
		// The poll fails only when ctx is cancelled, which is a normal shutdown.
		_ = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
			err := deleteLegacyJobs(ctx, svc)
			if err != nil && ctx.Err() == nil {
				svc.Manager.GetLogger().Error(err, "Could not delete the original operator's Jobs")
			}
			return err == nil, nil
		})
		return nil
	}))
}

func deleteLegacyJobs(ctx context.Context, svc *service.Service) error {
	// Stocktake's Jobs have the same labels, plus the scan's UID.
	selector, err := labels.Parse(
		fmt.Sprintf("%s,%s,!%s", stocktake.ScanNameLabel, jobspec.RefHashLabel, stocktake.ScanUIDLabel))
	if err != nil {
		return err
	}
	var jobs batchv1.JobList
	err = svc.Manager.GetAPIReader().List(ctx, &jobs,
		client.InNamespace(svc.Namespace), client.MatchingLabelsSelector{Selector: selector})
	if err != nil {
		return err
	}

	for _, job := range jobs.Items {
		if !strings.HasPrefix(job.Name, legacyJobPrefix) {
			continue
		}
		err := svc.Manager.GetClient().Delete(ctx, &job,
			// The informer cache holds only Stocktake's Jobs, so it would never observe this deletion.
			client.DisableReadYourWritesConsistency,
			client.PropagationPolicy(metav1.DeletePropagationBackground),
			client.Preconditions{UID: &job.UID})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		svc.Manager.GetLogger().Info("Removed a Job of the original operator", "job", job.Name)
	}
	return nil
}
