// Package standin replaces the kubelet and the Job controller in tests that have only an API server.
// It runs no containers. It writes the pod and Job status that a scripted outcome would produce, and it uploads to
// the real catalog with the Job's own token.
package standin

import (
	"context"
	"fmt"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// Outcome is how a Job ends. The zero value is a success.
type Outcome struct {
	Failure   *report.Failure
	OOMKilled bool
	// Unschedulable, if set, keeps the pod pending with this message from the scheduler.
	Unschedulable string
	// Refused, if set, leaves the Job without a pod and records this message in an Event, as a full quota does.
	Refused string
	// ReportLost deletes the pod, and so its termination message, before the Job completes.
	ReportLost bool
	// Sidecar keeps the pod and the Job active after the upload.
	Sidecar bool
	// SBOM, if set, is the document that a scan stores.
	SBOM []byte
	// Record, if set, is the scan record that is sent to the catalog after the SBOM.
	Record []byte
	// Kept makes a scan keep the task's previous SBOM, and Revision makes it report the revision path.
	Kept, Revision bool
	// Uploaded, if set, gets the report of the upload before the dispatcher can see it.
	Uploaded func(report.Report)
	// Outdated, if set, is what a check finds.
	Outdated *report.Outdated
	// Retrying keeps the Job active after its Failure, as during the backoff after a second failed pod.
	Retrying bool
}

func (o Outcome) reachesUpload() bool {
	return o.Failure == nil && !o.OOMKilled && o.Unschedulable == "" && o.Refused == ""
}

// Script decides a Job's outcome. It may block until ctx ends, which happens when the Job is deleted or stopped.
type Script func(ctx context.Context, job *batchv1.Job, t *task.Task) Outcome

// Node runs every scan Job to its scripted outcome. A Job with no script succeeds at once.
type Node struct {
	cluster *harness.Cluster
	// scripts maps the namespace of a scan to its Script.
	scripts sync.Map
	// cancels maps the UID of a Job to the context.CancelFunc that stops it.
	cancels sync.Map
	// outputs stands in for every output except the built-in store. It maps a checksum to the SBOM.
	outputs sync.Map
}

// Start runs a node until ctx ends.
func Start(ctx context.Context, cluster *harness.Cluster) (*Node, error) {
	n := &Node{cluster: cluster}
	_, err := cluster.Jobs.Informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) {
			job := item.(*batchv1.Job).DeepCopy()
			jobCtx, cancel := context.WithCancel(ctx)
			n.cancels.Store(job.UID, cancel)
			go n.runJob(ctx, jobCtx, job)
		},
		UpdateFunc: func(_, item any) {
			// The dispatcher stops a Job by setting its deadline to one second.
			job := item.(*batchv1.Job)
			if ptr.Deref(job.Spec.ActiveDeadlineSeconds, 0) == 1 {
				n.stopJob(job.UID)
			}
		},
		DeleteFunc: func(item any) {
			if job, ok := item.(*batchv1.Job); ok {
				n.stopJob(job.UID)
				go n.deleteNow(ctx, podOf(job))
			}
		},
	})
	return n, err
}

// Script sets the script for the scans in a namespace. The namespace "" sets the default, and a nil script
// removes the entry.
func (n *Node) Script(namespace string, script Script) {
	if script == nil {
		n.scripts.Delete(namespace)
	} else {
		n.scripts.Store(namespace, script)
	}
}

// Hold keeps the Jobs of a namespace's scans running until release is called.
func (n *Node) Hold(namespace string) (release func()) {
	released := make(chan struct{})
	n.Script(namespace, func(ctx context.Context, _ *batchv1.Job, _ *task.Task) Outcome {
		select {
		case <-released:
		case <-ctx.Done():
		}
		return Outcome{}
	})
	return sync.OnceFunc(func() { close(released) })
}

// Always returns a script that gives every Job the same outcome.
func Always(outcome Outcome) Script {
	return func(context.Context, *batchv1.Job, *task.Task) Outcome { return outcome }
}

// scriptFor returns nil if there is neither a script for the namespace nor a default.
func (n *Node) scriptFor(namespace string) Script {
	for _, key := range []string{namespace, ""} {
		if script, ok := n.scripts.Load(key); ok {
			return script.(Script)
		}
	}
	return nil
}

func (n *Node) stopJob(uid types.UID) {
	if cancel, ok := n.cancels.LoadAndDelete(uid); ok {
		cancel.(context.CancelFunc)()
	}
}

// runJob takes one Job from creation to its final status. jobCtx ends when the Job is deleted or stopped.
func (n *Node) runJob(ctx, jobCtx context.Context, job *batchv1.Job) {
	t, err := task.Decode(job.Spec.Template.Annotations[task.Annotation])
	if err != nil {
		return // This is not a scan Job.
	}
	pod := podOf(job)
	retryWrite(ctx, func() error { return client.IgnoreAlreadyExists(n.cluster.Create(ctx, pod)) })

	var outcome Outcome
	if script := n.scriptFor(t.Owner.Namespace); script != nil {
		n.updateStatus(ctx, pod, func() { pod.Status = scanningStatus(pod) })
		outcome = script(jobCtx, job, t)
	}

	var result report.Report
	if outcome.reachesUpload() && jobCtx.Err() == nil {
		result = n.upload(jobCtx, pod, t, outcome)
		outcome.Failure = result.Failure
		if outcome.Uploaded != nil {
			outcome.Uploaded(result)
		}
	}

	// Each of these outcomes leaves the Job active until the dispatcher stops or deletes it.
	switch {
	case outcome.Unschedulable != "":
		n.updateStatus(ctx, pod, func() { pod.Status = unschedulableStatus(outcome.Unschedulable) })
		<-jobCtx.Done()
	case outcome.Refused != "":
		n.deleteNow(ctx, pod)
		retryWrite(ctx, func() error { return n.cluster.Create(ctx, failedCreateEvent(job, outcome.Refused)) })
		<-jobCtx.Done()
	case outcome.Sidecar:
		n.updateStatus(ctx, pod, func() { pod.Status = sidecarStatus(pod, outcome, result) })
		<-jobCtx.Done()
	case outcome.Retrying:
		n.updateStatus(ctx, pod, func() { pod.Status = terminatedStatus(pod, outcome, result) })
		n.updateStatus(ctx, job, func() { job.Status.Failed = 2 })
		<-jobCtx.Done()
	}

	if outcome.ReportLost || jobCtx.Err() != nil {
		n.deleteNow(ctx, pod)
	} else {
		n.updateStatus(ctx, pod, func() { pod.Status = terminatedStatus(pod, outcome, result) })
	}
	n.updateStatus(ctx, job, func() { job.Status = finishedJobStatus(job, outcome, jobCtx.Err() != nil) })
}

func (n *Node) deleteNow(ctx context.Context, object client.Object) {
	retryWrite(ctx, func() error { return n.cluster.Delete(ctx, object, client.GracePeriodSeconds(0)) })
}

// updateStatus calls mutate and writes the object's status. It retries on a conflict, unless another object of
// the same name has replaced this one.
func (n *Node) updateStatus(ctx context.Context, object client.Object, mutate func()) {
	uid := object.GetUID()
	retryWrite(ctx, func() error {
		mutate()
		updateErr := n.cluster.Status().Update(ctx, object)
		if !apierrors.IsConflict(updateErr) {
			return updateErr
		}
		if err := n.cluster.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		if object.GetUID() != uid {
			return nil
		}
		return updateErr
	})
}

// retryWrite retries through an outage of the API server, until the write succeeds or the object is gone.
// It panics if the write is rejected, which means a bug in this package or in the Job's spec.
func retryWrite(ctx context.Context, write func() error) {
	for {
		err := write()
		if client.IgnoreNotFound(err) == nil || ctx.Err() != nil {
			return
		}
		if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
			panic(fmt.Errorf("the API server rejected a write of the stand-in node: %w", err))
		}
		time.Sleep(20 * time.Millisecond)
	}
}
