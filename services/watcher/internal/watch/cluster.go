package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
)

// cluster is one scan's feeds.
type cluster struct {
	target scanspec.Target
	keys   []feed.Key
	states map[feed.Key]feed.State
	// pods and templates are the kinds whose images are in scope.
	pods      bool
	templates podspec.Kinds
	// jobs is the kind whose feed also gives the owners of Jobs.
	jobs *podspec.Kind
	// selected is nil unless the target has a namespace selector.
	selected []string
	// clusterWide is false under the chart's watchNamespaces.
	clusterWide bool
}

// newCluster returns the feeds that a target needs, or what is wrong with it.
func newCluster(target scanspec.Target, known podspec.Kinds, clusterWide bool) (*cluster, *statemsg.Problem) {
	pods, templates, problem := target.Kinds(known)
	c := &cluster{target: target, pods: pods, templates: templates, clusterWide: clusterWide}
	if clusterWide {
		c.keys = append(c.keys, feed.Key{Resource: feed.Nodes})
	}
	if target.NamespaceSelector != nil || clusterWide && len(target.Namespaces) > 0 {
		c.keys = append(c.keys, feed.Key{Resource: feed.Namespaces})
	}
	namespaces := target.Namespaces
	// A selector may match thousands of namespaces, which would be too many watches.
	if target.AllNamespaces || target.NamespaceSelector != nil {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if pods {
			c.keys = append(c.keys, feed.Key{Resource: feed.Pods, Namespace: namespace}, feed.Key{Resource: feed.ReplicaSets, Namespace: namespace})
		}
		for _, kind := range known {
			if kind.Resource == feed.Jobs {
				c.jobs = kind
			}
			// Other kinds are read for their idle workloads. Old revisions make ReplicaSets too many for that.
			if slices.Contains(templates, kind) || pods && kind.Resource != feed.ReplicaSets {
				c.keys = append(c.keys, feed.Key{Resource: kind.Resource, Namespace: namespace, Templates: kind})
			}
		}
	}
	return c, problem
}

// inScope reports whether a feed's images are scanned.
func (c *cluster) inScope(key feed.Key) bool {
	return key.Resource == feed.Pods || slices.Contains(c.templates, key.Templates)
}

// optional feeds only add detail. Without them, workloads are named by their nearest owner, images
// get the default platform, and status warns that idle workloads are not known.
func (c *cluster) optional(key feed.Key) bool {
	return !c.inScope(key) && (key.Resource != feed.Namespaces || c.target.NamespaceSelector == nil)
}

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
func (c *cluster) check() (problem *statemsg.Problem, loading bool) {
	for _, key := range c.keys {
		state, what := c.states[key], key.Resource.GroupResource().String()
		if key.Namespace != metav1.NamespaceAll {
			what += fmt.Sprintf(" in namespace %q", key.Namespace)
		} else if c.inScope(key) {
			what += " in every namespace"
		}
		switch {
		case state.Synced, c.optional(key) && (state.Refused() || state.Err != nil && key.Templates != nil):
		case state.Refused():
			cure := "Let its ServiceAccount list and watch them."
			if !c.clusterWide {
				cure = "List the targets by name, and add each to the chart's watchNamespaces."
			}
			return &statemsg.Problem{
				Reason:  kusari.ReasonRBACInsufficient,
				Message: fmt.Sprintf("The watcher may not read %s, so nothing is scanned. %s", what, cure),
			}, false
		case state.Err != nil && problem == nil:
			problem = &statemsg.Problem{
				Reason:  kusari.ReasonNotYetReconciled,
				Message: fmt.Sprintf("The watcher could not read %s, and keeps trying: %s", what, redact.Text(state.Err.Error(), 300)),
			}
		default:
			loading = true
		}
	}
	return problem, loading && problem == nil
}

// warnings names the target namespaces that do not exist, and the kinds whose idle workloads are not known.
func (c *cluster) warnings() (warnings []statemsg.Problem) {
	var missing, unreadable []string
	namespaces := c.states[feed.Key{Resource: feed.Namespaces}]
	for _, name := range c.target.Namespaces {
		if namespaces.Synced && namespaces.Get("", name) == nil {
			missing = append(missing, name)
		}
	}
	for _, key := range c.keys {
		// A mapped kind whose CRD is not installed has no workloads.
		if state := c.states[key]; key.Templates != nil && !state.Synced && !apierrors.IsNotFound(state.Err) {
			unreadable = append(unreadable, key.Resource.GroupResource().String())
		}
	}
	warn := func(reason, format string, names []string) {
		if slices.Sort(names); len(names) > 0 {
			warnings = append(warnings, statemsg.Problem{Reason: reason, Message: fmt.Sprintf(format, redact.Text(strings.Join(slices.Compact(names), ", "), 500))})
		}
	}
	warn(kusari.WarningNamespaceNotFound, "These target namespaces do not exist: %s. Check spec.target.namespaces.", missing)
	warn(kusari.WarningKindNotReadable, "The watcher cannot read %s, so those that have no pod are not known. Let its ServiceAccount list and watch them.", unreadable)
	return warnings
}

func (c *cluster) ReadsPods() bool { return c.pods }

func (c *cluster) Objects() []*feed.Object { return c.objects(c.inScope) }

func (c *cluster) OtherWorkloads() []*feed.Object {
	readsReplicaSets := slices.ContainsFunc(c.templates, func(kind *podspec.Kind) bool { return kind.Resource == feed.ReplicaSets })
	return c.objects(func(key feed.Key) bool {
		return key.Templates != nil && !c.inScope(key) || key.Resource == feed.ReplicaSets && !readsReplicaSets
	})
}

func (c *cluster) objects(wanted func(feed.Key) bool) (objects []*feed.Object) {
	for key, state := range c.states {
		if !wanted(key) {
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
		key.Resource, key.Templates = feed.Jobs, c.jobs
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
