package watch

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/internal/podpath"
	"github.com/stocktake-k8s/stocktake/internal/redact"
	"github.com/stocktake-k8s/stocktake/internal/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
)

// cluster is one scan's feeds.
type cluster struct {
	target scanspec.Target
	keys   []feed.Key
	states map[feed.Key]feed.State
	// selected is nil unless the target has a namespace selector.
	selected []string
	// clusterWide is false under the chart's watchNamespaces.
	clusterWide bool
}

// newCluster returns the feeds that a target needs, or what is wrong with it.
func newCluster(target scanspec.Target, known podpath.Kinds, clusterWide bool) (*cluster, *messages.Problem) {
	pods, templates, problem := target.Kinds(known)
	c := &cluster{target: target, clusterWide: clusterWide}
	if clusterWide {
		c.keys = append(c.keys, feed.Key{Resource: feed.Nodes})
	}
	namespaces := c.target.Namespaces
	if c.target.NamespaceSelector != nil {
		c.keys = append(c.keys, feed.Key{Resource: feed.Namespaces})
	}
	// A selector may match thousands of namespaces, which would be too many watches.
	if c.target.Everywhere || c.target.NamespaceSelector != nil {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if pods {
			for _, resource := range []schema.GroupVersionResource{feed.Pods, feed.ReplicaSets, feed.Jobs} {
				c.keys = append(c.keys, feed.Key{Resource: resource, Namespace: namespace})
			}
		}
		for _, kind := range templates {
			c.keys = append(c.keys, feed.Key{Resource: kind.Resource, Namespace: namespace, Templates: kind})
		}
	}
	return c, problem
}

func hasImages(key feed.Key) bool { return key.Resource == feed.Pods || key.Templates != nil }

// optional feeds only add detail. Without the right to read them, workloads are named by their
// nearest owner and images get the default platform.
func optional(key feed.Key) bool { return !hasImages(key) && key.Resource != feed.Namespaces }

func (c *cluster) selectNamespaces() {
	if c.target.NamespaceSelector == nil {
		return
	}
	c.selected = append([]string{}, c.target.Namespaces...)
	for _, namespace := range c.states[feed.Key{Resource: feed.Namespaces}].Objects("") {
		if c.target.NamespaceSelector.Matches(labels.Set(namespace.Labels)) {
			c.selected = append(c.selected, namespace.Name)
		}
	}
	slices.Sort(c.selected)
	c.selected = slices.Compact(c.selected)
}

// check says why the scope cannot be resolved: a problem, or feeds that are still loading.
func (c *cluster) check() (problem *messages.Problem, loading bool) {
	for _, key := range c.keys {
		state, what := c.states[key], key.Resource.GroupResource().String()
		if key.Namespace != metav1.NamespaceAll {
			what += fmt.Sprintf(" in namespace %q", key.Namespace)
		} else if hasImages(key) {
			what += " in every namespace"
		}
		switch {
		case state.Synced, state.Refused() && optional(key):
		case state.Refused():
			cure := "Let its ServiceAccount list and watch them."
			if !c.clusterWide {
				cure = "List the targets by name, and add each to the chart's watchNamespaces."
			}
			return &messages.Problem{
				Reason:  kusari.ReasonRBACInsufficient,
				Message: fmt.Sprintf("The watcher may not read %s, so nothing is scanned. %s", what, cure),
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

func (c *cluster) Objects() (objects []*feed.Object) {
	for key, state := range c.states {
		if !hasImages(key) {
			continue
		}
		if c.selected == nil {
			objects = append(objects, state.Objects("")...)
		}
		for _, namespace := range c.selected {
			objects = append(objects, state.Objects(namespace)...)
		}
	}
	return objects
}

func (c *cluster) Owner(namespace string, owner feed.Owner) *feed.Object {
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

func (c *cluster) Platform(name string) string {
	node := c.states[feed.Key{Resource: feed.Nodes}].Get("", name)
	if node == nil {
		return ""
	}
	return feed.Platform(node.Labels)
}
