package watch

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/redact"
	"github.com/stocktake-k8s/stocktake/internal/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
)

// cluster is one scan's feeds. Pods are required. Without the right to read the others, workloads
// are named by their nearest owner and images get the default platform.
type cluster struct {
	keys   []feed.Key
	states map[feed.Key]feed.State
}

func feedsFor(target scanspec.Target) []feed.Key {
	namespaces := target.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	keys := []feed.Key{{Resource: feed.Nodes}}
	for _, namespace := range namespaces {
		keys = append(keys,
			feed.Key{Resource: feed.Pods, Namespace: namespace},
			feed.Key{Resource: feed.ReplicaSets, Namespace: namespace},
			feed.Key{Resource: feed.Jobs, Namespace: namespace})
	}
	return keys
}

// check says why the scope cannot be resolved: a problem, or feeds that are still loading.
func (c cluster) check() (problem *messages.Problem, loading bool) {
	for _, key := range c.keys {
		state, what := c.states[key], key.Resource.Resource+" in every namespace"
		if key.Namespace != metav1.NamespaceAll {
			what = fmt.Sprintf("%s in namespace %q", key.Resource.Resource, key.Namespace)
		}
		switch {
		case state.Synced, state.Refused() && key.Resource != feed.Pods:
		case state.Refused():
			return &messages.Problem{
				Reason:  kusari.ReasonRBACInsufficient,
				Message: fmt.Sprintf("The watcher may not read %s, so nothing is scanned. Let its ServiceAccount list and watch them.", what),
			}, false
		case state.Err != nil && problem == nil:
			problem = &messages.Problem{
				Reason:  kusari.ReasonNotYetReconciled,
				Message: fmt.Sprintf("The watcher could not read %s, and keeps trying: %s", what, redact.Text(state.Err.Error(), 300)),
			}
		default:
			loading = true
		}
	}
	return problem, loading && problem == nil
}

func (c cluster) Pods() []*feed.Object {
	var pods []*feed.Object
	for key, state := range c.states {
		if key.Resource == feed.Pods {
			pods = append(pods, state.Objects()...)
		}
	}
	return pods
}

func (c cluster) Owner(namespace string, owner feed.Owner) *feed.Object {
	key := feed.Key{}
	switch owner.APIVersion + " " + owner.Kind {
	case "apps/v1 ReplicaSet":
		key.Resource = feed.ReplicaSets
	case "batch/v1 Job":
		key.Resource = feed.Jobs
	default:
		return nil
	}
	everywhere := c.states[key].Get(namespace, owner.Name)
	key.Namespace = namespace
	return cmp.Or(everywhere, c.states[key].Get(namespace, owner.Name))
}

func (c cluster) Platform(name string) string {
	node := c.states[feed.Key{Resource: feed.Nodes}].Get("", name)
	if node == nil || node.Labels[corev1.LabelArchStable] == "" {
		return ""
	}
	return cmp.Or(node.Labels[corev1.LabelOSStable], "linux") + "/" + node.Labels[corev1.LabelArchStable]
}
