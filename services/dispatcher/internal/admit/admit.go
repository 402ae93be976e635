// Package admit is the controller that starts scan Jobs.
//
// It reads each scan and its images from the state stream, where the watcher publishes them, and the
// scan's Jobs and ImageScans from the informer cache. Package queue picks the images that get a Job, and
// package jobcreator creates the Jobs. From there, package track follows each Job to its result.
// If a scan cannot start Jobs, admit publishes the reason, and the aggregator shows it in the scan's status.
package admit

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/catalogprobe"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobcreator"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/queue"
)

var (
	activeJobs = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_jobs_active",
		Help: "Scan Jobs that have not finished.",
	})
	queuedImages = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_images_queued",
		Help: "Images that are due and have no Job yet.",
	})
)

// Options configure the controller.
type Options struct {
	Jobs        jobspec.Settings
	Credentials credential.Settings
	// CatalogURL is where Jobs upload to. It is empty if the catalog is disabled.
	CatalogURL string
	// CatalogSecret names the Secret that the dispatcher shares with the catalog.
	CatalogSecret string
	// MatcherSecret names the Secret with the matcher's token. It is empty if the matcher is disabled.
	MatcherSecret string
	// MaxJobs limits the active Jobs of all scans together.
	MaxJobs int
	// SetImagesWaiting is told after each reconcile whether an image is waiting for a free slot.
	SetImagesWaiting func(bool)
}

// request is the controller's only workqueue key. One reconcile handles all scans, so no two reconciles
// race for the last slot.
type request struct{}

type reconciler struct {
	// client has read-your-writes consistency, so a Job that was just created counts against the limits.
	client           client.Client
	apiReader        client.Reader
	bus              *bus.Bus
	clock            clock.PassiveClock
	namespace        string
	cluster          string
	setImagesWaiting func(bool)

	queue   *queue.Queue
	creator *jobcreator.Creator
	prober  *catalogprobe.Prober
	// catalog is the probe result that the queue has been updated with.
	catalog *catalogprobe.State

	// changed is the set of scan UIDs that the next reconcile reads again. Other scans cost it little.
	changed sync.Map
	// jobCacheCurrent is true once the informer cache is known to have every Job.
	jobCacheCurrent bool
	// published holds the blocked reason that the stream is known to have for each scan.
	// The zero value means that the scan is not blocked.
	published map[types.UID]statemsg.DispatchStatus
}

// Setup adds the controller to the manager.
func Setup(svc *service.Service, options Options) error {
	r := &reconciler{
		client:           svc.Manager.GetClient(),
		apiReader:        svc.Manager.GetAPIReader(),
		bus:              svc.Bus,
		clock:            clock.RealClock{},
		namespace:        options.Jobs.Namespace,
		cluster:          options.Jobs.Cluster,
		setImagesWaiting: options.SetImagesWaiting,
		queue:            queue.New(options.MaxJobs),
		published:        map[types.UID]statemsg.DispatchStatus{},
	}
	r.creator = &jobcreator.Creator{
		Client:      r.client,
		APIReader:   r.apiReader,
		Clock:       r.clock,
		Jobs:        options.Jobs,
		Credentials: options.Credentials,
	}
	var err error
	r.prober, err = newProber(svc, options, r.creator)
	if err != nil {
		return err
	}

	enqueueScan := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []request {
		return []request{r.markChanged(scanindex.UID(object))}
	})
	return app.Controller[request](svc.App, "admit", 1).
		Watches(&batchv1.Job{}, enqueueScan).
		Watches(&stocktake.ImageScan{}, enqueueScan).
		WatchesRawSource(bus.SourceFor(svc.Bus, r.markChanged)).
		WatchesRawSource(r.catalogSource()).
		Complete(r)
}

func (r *reconciler) Reconcile(ctx context.Context, _ request) (reconcile.Result, error) {
	if err := r.updateCatalog(ctx); err != nil {
		return service.Result(0, err)
	}
	now := r.clock.Now()

	if err := r.checkJobCache(ctx); err != nil {
		return service.Result(0, err)
	}
	if err := r.updateQueue(ctx, now); err != nil {
		return service.Result(0, err)
	}

	r.createJobs(ctx, now)

	var wake app.Wakeup
	wake.At(r.queue.NextExpiry())

	err := r.publishBlockedReasons(ctx)
	if errors.Is(err, bus.ErrNotSynced) {
		// Backoffs and pauses must still end on time while NATS is unreachable.
		err = nil
	}
	return service.Result(wake.After(now), err)
}

// createJobs fills the free slots with the images that the queue picks.
func (r *reconciler) createJobs(ctx context.Context, now time.Time) {
	round := r.queue.NewRound(now)
	queuedImages.Set(float64(round.QueuedImages()))

	batch := r.creator.NewBatch(r.catalog.Catalog)
	for {
		candidate, ok := round.Next()
		if !ok {
			break
		}
		result := batch.Create(ctx, candidate)
		round.Record(candidate, result)

		r.markChanged(candidate.ScanUID)
		if result.JobMayExist {
			// Read-your-writes does not cover a create request that got no answer.
			r.jobCacheCurrent = false
		}
	}

	activeJobs.Set(float64(round.ActiveJobs()))
	r.setImagesWaiting(round.ImagesWaiting())
}

// publishBlockedReasons publishes each blocked reason that has changed. A deleted scan is forgotten only
// after its blocked reason has been removed from the stream.
func (r *reconciler) publishBlockedReasons(ctx context.Context) error {
	for _, uid := range r.queue.Scans() {
		reason := r.queue.BlockedReason(uid)
		current := ptr.Deref(reason, statemsg.DispatchStatus{})
		if last, known := r.published[uid]; !known || last != current {
			if err := r.bus.PublishDispatchStatus(ctx, uid, reason); err != nil {
				return err
			}
			r.published[uid] = current
		}

		forgotten := r.queue.ForgetIfDeleted(uid)
		if forgotten {
			delete(r.published, uid)
		}
	}
	return nil
}
