package harness

import (
	"context"
	"errors"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
)

// JobLog records every scan Job from a watch, so that a test can also count Jobs that have since been deleted.
type JobLog struct {
	// Informer watches all Jobs. Other code may add handlers to it.
	Informer cache.SharedInformer

	mu sync.Mutex
	// created holds the names of Jobs by the UID of their scan.
	created map[types.UID][]string
	// active holds the UIDs of the Jobs that exist and have not finished.
	active map[types.UID]bool
	// peaks has an entry for each call of WatchPeak.
	peaks []*int
}

func startJobLog(ctx context.Context, config *rest.Config) (*JobLog, error) {
	batch, err := batchclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	source := cache.NewListWatchFromClient(batch.RESTClient(), "jobs", metav1.NamespaceAll, fields.Everything())
	l := &JobLog{
		Informer: cache.NewSharedInformer(source, &batchv1.Job{}, 0),
		created:  map[types.UID][]string{},
		active:   map[types.UID]bool{},
	}
	_, err = l.Informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) { l.observe(watch.Added, item) },
		UpdateFunc: func(old, item any) {
			// After a relist, a Job that was recreated under the same name arrives as an update.
			if old.(*batchv1.Job).UID != item.(*batchv1.Job).UID {
				l.observe(watch.Added, item)
			} else {
				l.observe(watch.Modified, item)
			}
		},
		DeleteFunc: func(item any) { l.observe(watch.Deleted, item) },
	})
	if err != nil {
		return nil, err
	}

	go l.Informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), l.Informer.HasSynced) {
		return nil, errors.New("the Jobs could not be listed")
	}
	return l, nil
}

func (l *JobLog) observe(event watch.EventType, item any) {
	if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	job := item.(*batchv1.Job)
	scan := scanindex.UID(job)
	if scan == "" {
		return
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if event == watch.Added {
		l.created[scan] = append(l.created[scan], job.Name)
	}
	if event == watch.Deleted || Finished(job) {
		delete(l.active, job.UID)
	} else {
		l.active[job.UID] = true
	}
	for _, peak := range l.peaks {
		*peak = max(*peak, len(l.active))
	}
}

// Finished reports whether a Job is Complete or Failed.
func Finished(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed
	})
}

// Created returns the names of all Jobs that were ever created for a scan, in order.
func (l *JobLog) Created(scan types.UID) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.created[scan])
}

// Active returns the number of scan Jobs that exist and have not finished.
func (l *JobLog) Active() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.active)
}

// WatchPeak returns a function that reports the highest number of Jobs that were active at once since this call.
func (l *JobLog) WatchPeak() func() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	peak := new(int)
	l.peaks = append(l.peaks, peak)
	return func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return *peak
	}
}
