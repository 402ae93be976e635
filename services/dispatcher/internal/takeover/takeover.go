// Package takeover clears the Jobs that the original operator left in the installation's namespace.
// Their results cannot be read, and one that still ran would write over ours.
package takeover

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

// Setup has each new leader clear them once.
func Setup(a *service.Service) error {
	return a.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
		// It returns an error only once ctx has ended.
		_ = wait.PollUntilContextCancel(ctx, 10*time.Second, true, func(ctx context.Context) (bool, error) {
			err := removeJobs(ctx, a)
			if err != nil && ctx.Err() == nil {
				a.Manager.GetLogger().Error(err, "Could not clear the original operator's Jobs")
			}
			return err == nil, nil
		})
		return nil
	}))
}

func removeJobs(ctx context.Context, a *service.Service) error {
	theirs, err := labels.Parse(fmt.Sprintf("%s,%s,!%s", stocktake.ScanNameLabel, jobspec.RefHashLabel, stocktake.ScanUIDLabel))
	if err != nil {
		return err
	}
	var jobs batchv1.JobList
	if err := a.Manager.GetAPIReader().List(ctx, &jobs, client.InNamespace(a.Namespace), client.MatchingLabelsSelector{Selector: theirs}); err != nil {
		return err
	}
	for _, job := range jobs.Items {
		if !strings.HasPrefix(job.Name, "nsscan-") {
			continue
		}
		// The cache holds only our Jobs, so it would never see this write.
		err := a.Manager.GetClient().Delete(ctx, &job, client.DisableReadYourWritesConsistency,
			client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &job.UID})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		a.Manager.GetLogger().Info("Removed a Job of the original operator", "job", job.Name)
	}
	return nil
}
