// Package jobcreator creates the Job for an image that package queue has picked.
//
// It confirms with uncached reads that the image still needs a Job, checks the scan's output, and gets the
// pull credentials from package credential. Package jobspec builds the Job and its Secrets, and jobcreator
// writes them to the API server. The Job's containers (cmd/scanner and cmd/transfer) take over from there.
package jobcreator

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/queue"
)

var createdJobs = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
	Name: "stocktake_jobs_created_total",
	Help: "Scan Jobs created.",
})

// Creator holds what it takes to create Jobs.
type Creator struct {
	Client client.Client
	// APIReader makes uncached reads.
	APIReader   client.Reader
	Clock       clock.PassiveClock
	Jobs        jobspec.Settings
	Credentials credential.Settings
}

// Batch creates the Jobs of one reconcile. It reads each scan, PVC and Secret only once, so it must not
// be kept for a later reconcile.
type Batch struct {
	*Creator
	secrets *credential.Reader
	catalog *jobspec.Catalog
	// storage has an entry for each scan that checkScan has accepted.
	storage map[types.UID]storage
}

// NewBatch returns a batch that has read nothing yet. catalog is nil unless the catalog is ready.
func (c *Creator) NewBatch(catalog *jobspec.Catalog) *Batch {
	return &Batch{
		Creator: c,
		catalog: catalog,
		secrets: credential.NewReader(c.APIReader, c.Jobs.Namespace, c.Credentials),
		storage: map[types.UID]storage{},
	}
}

// Create creates the candidate's Job, unless an uncached read shows that the image needs none.
func (b *Batch) Create(ctx context.Context, candidate queue.Candidate) queue.Result {
	err := b.create(ctx, candidate)
	switch {
	case err == nil:
		return queue.Result{Outcome: queue.Created}
	case errors.Is(err, errNotDue):
		return queue.Result{Outcome: queue.NotDue}
	case errors.Is(err, errScanChanged):
		return queue.Result{Outcome: queue.ScanChanged}
	}
	return queue.Result{
		Outcome:     queue.Failed,
		Problem:     b.problemFor(ctx, candidate.Image.Refs[0], err),
		Backoff:     backoffFor(err),
		JobMayExist: jobMayExist(err),
	}
}

func (b *Batch) create(ctx context.Context, candidate queue.Candidate) error {
	start := b.Clock.Now()

	storage, err := b.checkScan(ctx, candidate)
	if err != nil {
		return err
	}
	if storage.singleJobReason != "" && candidate.ActiveJobs > 0 {
		return blockedError(storage.singleJobReason)
	}
	status, err := b.readStatus(ctx, candidate)
	if err != nil {
		return err
	}
	next := candidate.Selector.NextJob(candidate.Image, status)
	if next.Kind == progress.NoJob || b.Clock.Now().Before(next.NotBefore) {
		return errNotDue
	}

	request, err := b.newRequest(ctx, candidate, storage, status, next)
	if err != nil {
		return err
	}
	job, secrets, err := jobspec.Build(b.Jobs, request)
	if err != nil {
		return specError{err}
	}
	if err := b.write(ctx, job, secrets); err != nil {
		return err
	}

	trace := tracing.Trace{Scan: candidate.ScanUID, Run: candidate.Run.Number, Key: candidate.Image.Key}
	trace.Span("admit", start, b.Clock.Now(), "")
	log.FromContext(ctx).Info("Started a Job",
		"job", job.Name,
		"scan", candidate.Scan.Namespace+"/"+candidate.Scan.Name,
		"image", candidate.Image.Refs[0],
		"check", request.Task.Check,
		"run", candidate.Run.Number)
	return nil
}

// checkScan returns errScanChanged unless the NamespaceScan still matches its message on the state stream.
// It then reads the storage that the scan's Jobs will use.
func (b *Batch) checkScan(ctx context.Context, candidate queue.Candidate) (storage, error) {
	if known, ok := b.storage[candidate.ScanUID]; ok {
		return known, nil
	}

	var scan kusari.NamespaceScan
	key := client.ObjectKey{Namespace: candidate.Scan.Namespace, Name: candidate.Scan.Name}
	if err := b.APIReader.Get(ctx, key, &scan); client.IgnoreNotFound(err) != nil {
		return storage{}, err
	}
	if isStale(candidate, &scan) {
		return storage{}, errScanChanged
	}

	found, err := b.readOutput(ctx, candidate)
	if err != nil {
		return storage{}, err
	}
	found.useCache, found.cacheSingleNode = b.readLayerCache(ctx, candidate)
	b.storage[candidate.ScanUID] = found
	return found, nil
}

func isStale(candidate queue.Candidate, scan *kusari.NamespaceScan) bool {
	message := candidate.Scan
	return scan.UID != candidate.ScanUID ||
		scan.Generation != message.Generation ||
		scan.Status.Revision > message.Revision ||
		progress.RunOf(&scan.Status).Number != message.Run.Number
}

// readStatus returns the current status of the image's ImageScan, which is empty if there is none.
func (b *Batch) readStatus(ctx context.Context, candidate queue.Candidate) (stocktake.ImageScanStatus, error) {
	var imageScan stocktake.ImageScan
	key := client.ObjectKey{
		Namespace: candidate.Scan.Namespace,
		Name:      names.ImageScan(candidate.Scan.Name, string(candidate.ScanUID), candidate.Image.Key),
	}
	err := b.APIReader.Get(ctx, key, &imageScan)
	return imageScan.Status, client.IgnoreNotFound(err)
}

// write creates the Secrets before the Job, because a pod that starts without one waits about ten seconds.
func (b *Batch) write(ctx context.Context, job *batchv1.Job, secrets []*corev1.Secret) error {
	for _, secret := range secrets {
		if err := b.replaceSecret(ctx, secret); err != nil {
			return createError{resource: corev1.Resource("secrets"), err: fmt.Errorf("creating the Job's Secret: %w", err)}
		}
	}

	err := b.Client.Create(ctx, job)
	if apierrors.IsAlreadyExists(err) {
		// The name identifies this attempt, so an earlier leader or an unanswered request created the same Job.
		return nil
	}
	if err != nil {
		return createError{resource: batchv1.Resource("jobs"), err: fmt.Errorf("creating the Job: %w", err)}
	}
	createdJobs.Inc()
	return nil
}

// replaceSecret recreates a Secret that an earlier try left behind. That refreshes its data, and resets its
// age so that package secretgc does not delete it as an orphan.
func (b *Batch) replaceSecret(ctx context.Context, secret *corev1.Secret) error {
	if err := b.Client.Create(ctx, secret); !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err := b.Client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	return b.Client.Create(ctx, secret)
}
