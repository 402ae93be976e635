package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

const natsTimeout = 20 * time.Second

func (d *doctor) checkDeployments(ctx context.Context) {
	for _, component := range []string{"watcher", "scheduler", "dispatcher", "aggregator"} {
		if d.installation.Deployment(component) == nil {
			d.report(Failed, component, "It has no Deployment. Restore it with helm upgrade.")
		}
	}
	if d.installation.Deployment("catalog") == nil {
		d.report(Warning, "catalog",
			"It is not installed, so find, ui and the built-in store do not work. Set the chart's catalog.enabled to true.")
	}

	for i := range d.installation.Deployments {
		d.checkReplicas(ctx, &d.installation.Deployments[i])
	}
}

func (d *doctor) checkReplicas(ctx context.Context, deployment *appsv1.Deployment) {
	check := deployment.Name
	ready := deployment.Status.ReadyReplicas
	desired := *deployment.Spec.Replicas
	switch {
	case desired == 0:
		d.report(Failed, check, "It is scaled to zero. Run: kubectl scale -n %s deployment/%s --replicas=1",
			deployment.Namespace, deployment.Name)
	case ready == 0:
		d.report(Failed, check, "No pod is ready. %s", d.explainDeployment(ctx, deployment))
	case ready < desired:
		d.report(Warning, check, "%d of %d pods are ready. %s", ready, desired, d.explainDeployment(ctx, deployment))
	default:
		d.report(OK, check, "%d of %d pods are ready.", ready, desired)
	}
}

// explainDeployment returns the likely reason why a Deployment has too few ready pods.
func (d *doctor) explainDeployment(ctx context.Context, deployment *appsv1.Deployment) string {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return condition.Message
		}
	}
	return d.explainComponent(ctx, deployment.Labels[cluster.ComponentLabel])
}

// explainComponent explains the first of a component's pods that is not ready.
func (d *doctor) explainComponent(ctx context.Context, component string) string {
	pods, err := d.Pods(ctx, component)
	notReady := slices.DeleteFunc(pods, cluster.IsPodReady)
	if err != nil || len(notReady) == 0 {
		return fmt.Sprintf("See: kubectl get statefulsets,deployments,events -n %s", d.installation.Namespace)
	}
	return explainPod(&notReady[0])
}

func explainPod(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "It cannot be scheduled: " + redact.Text(condition.Message, maxMessageLength)
		}
	}

	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		terminated := status.LastTerminationState.Terminated
		waiting := status.State.Waiting
		switch {
		case terminated != nil && !status.Ready:
			return fmt.Sprintf("It ended with %s. See: kubectl logs --previous -n %s %s -c %s",
				terminated.Reason, pod.Namespace, pod.Name, status.Name)
		case isWaitingForImage(status):
			return "Check the chart's global.imageRegistry and image.tag: " + redact.Text(waiting.Message, maxMessageLength)
		case waiting != nil:
			return fmt.Sprintf("It is in %s. See: kubectl describe pod -n %s %s", waiting.Reason, pod.Namespace, pod.Name)
		}
	}
	return fmt.Sprintf("It runs, and waits for NATS or for a permission. See: kubectl logs -n %s %s",
		pod.Namespace, pod.Name)
}

func (d *doctor) checkNATS(ctx context.Context) {
	const check = "NATS"
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()

	conn, err := d.ConnectNATS(ctx)
	switch {
	case errors.Is(err, cluster.ErrExternalNATS):
		d.report(Skipped, check, "It is external. A service is ready only while it is connected to NATS.")
		return
	case apierrors.IsForbidden(err):
		d.reportError(check, err)
		return
	case err != nil:
		d.report(Failed, check, "%v. %s", err, d.explainComponent(ctx, "nats"))
		return
	}
	defer conn.Close()

	js, _ := jetstream.New(conn) // only an invalid option makes New fail
	stream, err := js.Stream(ctx, messages.EventStream(d.installation.NATSPrefix()))
	if err != nil {
		d.report(Failed, check, "The event stream, which the aggregator creates, cannot be read: %v", err)
		return
	}
	d.report(OK, check, "A subscriber can log in. The stream holds %d events.", stream.CachedInfo().State.Msgs)
}
