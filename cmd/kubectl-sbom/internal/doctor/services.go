package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

func (d *doctor) services(ctx context.Context) {
	for _, stage := range []string{"watcher", "scheduler", "dispatcher", "aggregator"} {
		if d.installation.Service(stage) == nil {
			d.say(Failed, stage, "It has no Deployment. Restore it with helm upgrade.")
		}
	}
	if d.installation.Service("catalog") == nil {
		d.say(Warning, "catalog", "It is not installed, so find and ui do not work. Set the chart's catalog.enabled to true.")
	}
	for i := range d.installation.Deployments {
		deployment := &d.installation.Deployments[i]
		ready, wanted := deployment.Status.ReadyReplicas, *deployment.Spec.Replicas
		switch {
		case wanted == 0:
			d.say(Failed, deployment.Name, "It is scaled to zero. Run: kubectl scale -n %s deployment/%s --replicas=1", deployment.Namespace, deployment.Name)
		case ready == 0:
			d.say(Failed, deployment.Name, "No pod is ready. %s", d.whyNotReady(ctx, deployment))
		case ready < wanted:
			d.say(Warning, deployment.Name, "%d of %d pods are ready. %s", ready, wanted, d.whyNotReady(ctx, deployment))
		default:
			d.say(OK, deployment.Name, "%d of %d pods are ready.", ready, wanted)
		}
	}
}

func (d *doctor) whyNotReady(ctx context.Context, deployment *appsv1.Deployment) string {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return condition.Message
		}
	}
	return d.podTrouble(ctx, deployment.Labels[cluster.ComponentLabel])
}

func (d *doctor) podTrouble(ctx context.Context, component string) string {
	pods, err := d.Pods(ctx, component)
	if pods = slices.DeleteFunc(pods, cluster.Ready); err != nil || len(pods) == 0 {
		return fmt.Sprintf("See: kubectl get statefulsets,deployments,events -n %s", d.installation.Namespace)
	}
	pod := pods[0]
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "It cannot be scheduled: " + redact.Text(condition.Message, 300)
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if last := status.LastTerminationState.Terminated; last != nil && !status.Ready {
			return fmt.Sprintf("It ended with %s. See: kubectl logs --previous -n %s %s -c %s", last.Reason, pod.Namespace, pod.Name, status.Name)
		} else if waiting := status.State.Waiting; waiting != nil && strings.Contains(waiting.Reason, "Image") {
			return "Check the chart's global.imageRegistry and image.tag: " + redact.Text(waiting.Message, 300)
		} else if waiting != nil {
			return fmt.Sprintf("It is in %s. See: kubectl describe pod -n %s %s", waiting.Reason, pod.Namespace, pod.Name)
		}
	}
	return fmt.Sprintf("It runs, and waits for NATS or for a right. See: kubectl logs -n %s %s", pod.Namespace, pod.Name)
}

func (d *doctor) nats(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	conn, err := d.NATS(ctx)
	if errors.Is(err, cluster.ErrOwnNATS) {
		d.say(Skipped, "NATS", "It is not the chart's. A service is ready only while it reaches it.")
		return
	} else if err != nil && !apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w. %s", err, d.podTrouble(ctx, "nats"))
	}
	if d.failed("NATS", err) {
		return
	}
	defer conn.Close()
	js, _ := jetstream.New(conn) // it has no option to refuse
	if stream, err := js.Stream(ctx, messages.EventStream(d.installation.Prefix())); err != nil {
		d.say(Failed, "NATS", "The stream of events, which the aggregator makes, cannot be read: %v", err)
	} else {
		d.say(OK, "NATS", "A subscriber can log in. It holds %d events.", stream.CachedInfo().State.Msgs)
	}
}

// needs are the rights that a service cannot work without, as verbs, resource and group. Those that
// start with ! are needed only in the installation's namespace.
var needs = map[string][]string{
	"watcher":    {"list,watch pods", "list,watch namespacescans kusari.dev", "list,watch replicasets apps", "list,watch jobs batch", "list,watch cronjobs batch", "list,watch deployments apps"},
	"scheduler":  {"!create leases coordination.k8s.io"},
	"dispatcher": {"get namespacescans kusari.dev", "get,list,watch imagescans stocktake.dev", "!list,watch,create,delete jobs batch", "!get,create,delete secrets", "!list,watch pods"},
	"aggregator": {
		"list,watch namespacescans kusari.dev", "update namespacescans/status kusari.dev",
		"list,watch,create,update,delete imagescans stocktake.dev", "list,watch,create,update,delete workloadslices stocktake.dev",
	},
	"catalog": {
		"list,watch namespacescans kusari.dev", "list,watch,patch imagescans stocktake.dev", "list,watch workloadslices stocktake.dev",
		"!get secrets", "!list,watch leases coordination.k8s.io",
	},
}

func (d *doctor) rights(ctx context.Context) {
	var missing []string
	for component, rules := range needs {
		for _, rule := range rules {
			lacking, err := d.lacks(ctx, component, rule)
			if d.failed("rights", err) {
				return
			}
			missing = append(missing, lacking...)
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		d.say(Failed, "rights", "%s. Restore the chart's roles with helm upgrade.", strings.Join(missing[:min(len(missing), 8)], "; "))
	} else {
		d.say(OK, "rights", "Each service has those that it cannot work without.")
	}
}

func (d *doctor) lacks(ctx context.Context, component, rule string) (missing []string, err error) {
	service := d.installation.Service(component)
	if service == nil {
		return nil, nil
	}
	rule, local := strings.CutPrefix(rule, "!")
	fields, namespaces := append(strings.Fields(rule), ""), strings.Split(d.installation.Flag(component, "watch-namespaces"), ",")
	if local {
		namespaces = []string{service.Namespace}
	}
	resource, subresource, _ := strings.Cut(fields[1], "/")
	for _, namespace := range namespaces {
		for verb := range strings.SplitSeq(fields[0], ",") {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + service.Namespace + ":" + service.Spec.Template.Spec.ServiceAccountName,
				Groups:             []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + service.Namespace},
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: fields[2], Resource: resource, Subresource: subresource},
			}}
			if err := d.Create(ctx, review); err != nil {
				return nil, err
			} else if !review.Status.Allowed {
				missing = append(missing, fmt.Sprintf("The %s may not %s %s in %s", component, verb, fields[1], cmp.Or(namespace, "all namespaces")))
			}
		}
	}
	return missing, nil
}
