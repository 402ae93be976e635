// Package standin stands in for kubelet and the Job controller, where a test has only an API
// server. It runs no container: it writes the status that a scripted outcome would give.
package standin

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// Outcome is how a Job ends. The zero value is a success.
type Outcome struct {
	Failure   *report.Failure
	OOMKilled bool
	// Unschedulable is the message of a pod that never starts.
	Unschedulable string
	// Refused leaves the Job without a pod, and with this message in an Event, as a quota does.
	Refused string
	// ReportLost has the pod gone by the time that the Job completes.
	ReportLost bool
	// Sidecar keeps the pod and the Job active after the upload.
	Sidecar bool
	// SBOM, if it is set, is what the Job is said to have stored.
	SBOM []byte
	// Retrying keeps the Job active after its Failure, as in the backoff after a second pod.
	Retrying bool
}

// Script decides a Job's outcome. It may block, until ctx ends with the Job.
type Script func(ctx context.Context, job *batchv1.Job, t *task.Task) Outcome

// Node completes every scan Job.
type Node struct {
	cluster *harness.Cluster
	// scripts are by the namespace of the scan, and stops by the UID of the Job.
	scripts, stops sync.Map
}

// Start runs a node until ctx ends.
func Start(ctx context.Context, cluster *harness.Cluster) (*Node, error) {
	n := &Node{cluster: cluster}
	_, err := cluster.Jobs.Informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) {
			job := item.(*batchv1.Job).DeepCopy()
			running, stop := context.WithCancel(ctx)
			n.stops.Store(job.UID, stop)
			go n.run(ctx, running, job)
		},
		UpdateFunc: func(_, item any) {
			if job := item.(*batchv1.Job); *cmp.Or(job.Spec.ActiveDeadlineSeconds, new(int64)) == 1 {
				n.stop(job.UID)
			}
		},
		DeleteFunc: func(item any) {
			if job, ok := item.(*batchv1.Job); ok {
				n.stop(job.UID)
				go n.persist(ctx, func() error { return n.cluster.Delete(ctx, podOf(job), client.GracePeriodSeconds(0)) })
			}
		},
	})
	return n, err
}

// Script sets the script for the scans of a namespace, or with "" for all others. nil removes it.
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

func (n *Node) stop(uid types.UID) {
	if stop, ok := n.stops.LoadAndDelete(uid); ok {
		stop.(context.CancelFunc)()
	}
}

// run plays one Job. running ends when the Job is deleted or stopped.
func (n *Node) run(ctx, running context.Context, job *batchv1.Job) {
	t, err := task.Decode(job.Spec.Template.Annotations[task.Annotation])
	if err != nil { // it is not one of Stocktake's
		return
	}
	pod := podOf(job)
	n.persist(ctx, func() error { return client.IgnoreAlreadyExists(n.cluster.Create(ctx, pod)) })
	var outcome Outcome
	script, scripted := n.scripts.Load(t.Owner.Namespace)
	if !scripted {
		script, scripted = n.scripts.Load("")
	}
	if scripted {
		n.setStatus(ctx, pod, func() { pod.Status = scanning(pod) })
		outcome = script.(Script)(running, job, t)
	}
	if outcome.Unschedulable != "" {
		n.setStatus(ctx, pod, func() { pod.Status = unschedulable(outcome.Unschedulable) })
		<-running.Done()
	}

	if outcome.Refused != "" {
		n.persist(ctx, func() error { return n.cluster.Delete(ctx, pod, client.GracePeriodSeconds(0)) })
		n.persist(ctx, func() error { return n.cluster.Create(ctx, failedCreate(job, outcome.Refused)) })
		<-running.Done()
	}

	if outcome.Sidecar {
		n.setStatus(ctx, pod, func() {
			pod.Status = ended(pod, t, outcome)
			pod.Status.Phase = corev1.PodRunning
		})
		<-running.Done()
	}

	if outcome.Retrying {
		n.setStatus(ctx, pod, func() { pod.Status = ended(pod, t, outcome) })
		n.setStatus(ctx, job, func() { job.Status.Failed = 2 })
		<-running.Done()
	}

	if outcome.ReportLost || running.Err() != nil {
		n.persist(ctx, func() error { return n.cluster.Delete(ctx, pod, client.GracePeriodSeconds(0)) })
	} else {
		n.setStatus(ctx, pod, func() { pod.Status = ended(pod, t, outcome) })
	}
	n.setStatus(ctx, job, func() { job.Status = finished(job, outcome, running.Err() != nil) })
}

func podOf(job *batchv1.Job) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: *job.Spec.Template.ObjectMeta.DeepCopy(), Spec: *job.Spec.Template.Spec.DeepCopy()}
	pod.Namespace, pod.Name = job.Namespace, job.Name+"-"+string(job.UID)[:5]
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	return pod
}

func (n *Node) setStatus(ctx context.Context, object client.Object, set func()) {
	uid := object.GetUID()
	n.persist(ctx, func() error {
		set()
		err := n.cluster.Status().Update(ctx, object)
		if apierrors.IsConflict(err) {
			if err := n.cluster.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil || object.GetUID() != uid {
				return err
			}
		}
		return err
	})
}

// persist retries through an API server's outage. A refusal is a mistake of the stand-in's or the Job's.
func (n *Node) persist(ctx context.Context, write func() error) {
	for err := write(); client.IgnoreNotFound(err) != nil && ctx.Err() == nil; err = write() {
		if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
			panic(errors.Join(errors.New("the stand-in node was refused"), err))
		}
		time.Sleep(20 * time.Millisecond)
	}
}
