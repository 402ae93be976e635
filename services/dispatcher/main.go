// Command dispatcher runs a Job for each image that is due, and publishes what became of it.
package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/admit"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/sweep"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/takeover"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/track"
)

func main() {
	var (
		jobs    = jobspec.Defaults()
		access  credential.Settings
		limits  track.Limits
		maxJobs int
	)
	service.Program{
		Name:       "dispatcher",
		Summary:    "The dispatcher runs a Job for each image that is due.",
		Subscribes: []statemsg.Kind{statemsg.KindScan, statemsg.KindImage, statemsg.KindJob, statemsg.KindDispatchStatus},
		Flags: func(flags *pflag.FlagSet) {
			jobs.Register(flags)
			flags.StringSliceVar(&access.Namespaces, "secret-namespaces", []string{credential.AnyNamespace}, "the namespaces, beside its own, whose Secrets may be read")
			flags.StringSliceVar(&access.Fallback, "fallback-pull-secrets", nil, "pull secrets in its own namespace to try for any image")
			flags.IntVar(&maxJobs, "max-jobs", 10, "how many Jobs may be active at once, over all scans")
			flags.IntVar(&limits.History, "job-history", 20, "how many finished Jobs are kept for each scan")
			flags.DurationVar(&limits.StartTimeout, "job-start-timeout", 5*time.Minute, "how long a Job may wait for a container to start")
		},
		Cache: track.Cache,
		Setup: func(ctx context.Context, a *service.Service) error {
			jobs.Namespace, jobs.Cluster = a.Namespace, a.ClusterName
			var crowded atomic.Bool
			limits.Crowded = crowded.Load
			return errors.Join(
				jobs.Validate(),
				scanindex.Setup(ctx, a.Manager.GetFieldIndexer(), &batchv1.Job{}, &corev1.Pod{}, &stocktake.ImageScan{}),
				track.Setup(a, limits),
				takeover.Setup(a),
				sweep.Setup(a),
				admit.Setup(a, jobs, access, maxJobs, crowded.Store),
			)
		},
	}.Main()
}
