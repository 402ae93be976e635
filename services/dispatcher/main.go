// Command dispatcher runs a Job for each image that is due, and publishes the Job's result.
//
// Scans and their images arrive on the state stream, from the watcher. An image then passes through these
// packages:
//
//   - admit is the controller that starts Jobs. It joins the next three packages.
//   - catalogprobe finds out whether Jobs can upload to the catalog.
//   - queue decides which image goes next.
//   - jobcreator creates the Job, with pull secrets from credential and a manifest from jobspec.
//   - track watches the Job, reads its result with outcome, and publishes the result on the state stream.
//
// The aggregator then records the result in the image's ImageScan. Two packages clean up: secretgc deletes
// the Secrets of finished Jobs, and migrate deletes the Jobs of the operator that Stocktake replaces.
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
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/migrate"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/secretgc"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/track"
)

type options struct {
	admit admit.Options
	track track.Options
}

func main() {
	o := &options{admit: admit.Options{Jobs: jobspec.Defaults()}}
	service.Program{
		Name:    "dispatcher",
		Summary: "The dispatcher runs a Job for each image that is due.",
		Subscribes: []statemsg.Kind{
			statemsg.KindScan,
			statemsg.KindImage,
			statemsg.KindJob,
			statemsg.KindDispatchStatus,
		},
		Flags: o.register,
		Cache: track.CacheOptions,
		Setup: o.setup,
	}.Main()
}

func (o *options) register(flags *pflag.FlagSet) {
	o.admit.Jobs.Register(flags)
	flags.StringSliceVar(&o.admit.Credentials.Namespaces, "secret-namespaces", []string{credential.AnyNamespace},
		"the namespaces whose Secrets may be read, in addition to the release namespace")
	flags.StringSliceVar(&o.admit.Credentials.FallbackPullSecrets, "fallback-pull-secrets", nil,
		"pull secrets in the release namespace to try for any image")
	flags.StringVar(&o.admit.CatalogURL, "catalog-url", "",
		"the `URL` at which Jobs upload to the catalog; empty if the catalog is disabled")
	flags.StringVar(&o.admit.CatalogSecret, "catalog-secret", "",
		"the `Secret` to create for the catalog's certificate and the key that signs upload tokens")
	flags.StringVar(&o.admit.MatcherSecret, "matcher-secret", "",
		"the `Secret` to keep for the matcher's access to the catalog; empty if the matcher is disabled")
	flags.IntVar(&o.admit.MaxJobs, "max-jobs", 10, "how many Jobs may be active at once, over all scans")
	flags.IntVar(&o.track.History, "job-history", 20, "how many finished Jobs are kept for each scan")
	flags.DurationVar(&o.track.StartTimeout, "job-start-timeout", 5*time.Minute,
		"how long a Job may wait for a container to start")
}

func (o *options) setup(ctx context.Context, svc *service.Service) error {
	o.admit.Jobs.Namespace = svc.Namespace
	o.admit.Jobs.Cluster = svc.ClusterName

	// The track controller stops a Job that keeps failing only when admit has an image waiting for its slot.
	var imagesWaiting atomic.Bool
	o.admit.SetImagesWaiting = imagesWaiting.Store
	o.track.ImagesWaiting = imagesWaiting.Load

	return errors.Join(
		o.admit.Jobs.Validate(),
		scanindex.Setup(ctx, svc.Manager.GetFieldIndexer(), &batchv1.Job{}, &corev1.Pod{}, &stocktake.ImageScan{}),
		track.Setup(svc, o.track),
		migrate.Setup(svc),
		secretgc.Setup(svc),
		admit.Setup(svc, o.admit),
	)
}
