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
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
)

// JobLog notes every scan Job that there has been, so that one which came and went is counted too.
type JobLog struct {
	// Informer is shared with whoever else follows the Jobs.
	Informer cache.SharedInformer

	mu      sync.Mutex
	created map[types.UID][]string
	active  map[types.UID]bool
	peaks   []*int
}

func newLedger(ctx context.Context, config *rest.Config) (*JobLog, error) {
	batch, err := batchclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	source := cache.NewListWatchFromClient(batch.RESTClient(), "jobs", metav1.NamespaceAll, fields.Everything())
	l := &JobLog{Informer: cache.NewSharedInformer(source, &batchv1.Job{}, 0), created: map[types.UID][]string{}, active: map[types.UID]bool{}}
	if _, err := l.Informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { l.note(item, true, true) },
		UpdateFunc: func(before, item any) { l.note(item, before.(*batchv1.Job).UID != item.(*batchv1.Job).UID, true) },
		DeleteFunc: func(item any) { l.note(item, false, false) },
	}); err != nil {
		return nil, err
	}
	go l.Informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), l.Informer.HasSynced) {
		return nil, errors.New("the Jobs could not be listed")
	}
	return l, nil
}

func (l *JobLog) note(item any, added, exists bool) {
	if last, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = last.Obj
	}
	job := item.(*batchv1.Job)
	if scanindex.UID(job) == "" {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if added {
		l.created[scanindex.UID(job)] = append(l.created[scanindex.UID(job)], job.Name)
	}
	if l.active[job.UID] = true; !exists || Finished(job) {
		delete(l.active, job.UID)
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

// Created names each Job that a scan has had.
func (l *JobLog) Created(scan types.UID) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.created[scan])
}

// WatchPeak returns a function that gives the most Jobs that have been active at once from now on.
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
