package watch

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

var (
	nodesKey      = informers.Key{Resource: informers.Nodes}
	namespacesKey = informers.Key{Resource: informers.Namespaces}
)

// cluster implements scope.Cluster with the informers of one scan.
type cluster struct {
	target scanspec.Target
	// clusterWide is false if the chart's watchNamespaces limits the watcher to some namespaces.
	clusterWide bool
	// readsPods and templateKinds say which kinds' images are in scope.
	readsPods     bool
	templateKinds podspec.Kinds
	// jobKind is the kind for batch Jobs. Its informer is also used to look up a Job's owner.
	jobKind *podspec.Kind
	// replicaSetKind is nil if only the metadata of ReplicaSets is read, to look up their owners.
	replicaSetKind *podspec.Kind

	// keys lists the informers that the scan needs, and states holds their states.
	keys   []informers.Key
	states map[informers.Key]informers.State
	// selectedNamespaces are the target's namespaces, sorted. It is nil for a target of all namespaces.
	selectedNamespaces []string
}

// newCluster works out which informers a target needs. It returns a problem if the target names an unknown kind.
func newCluster(target scanspec.Target, known podspec.Kinds, clusterWide bool) (*cluster, *condition.Problem) {
	readsPods, templateKinds, problem := target.Kinds(known)
	if problem != nil {
		return nil, problem
	}
	c := &cluster{target: target, clusterWide: clusterWide, readsPods: readsPods, templateKinds: templateKinds}
	for _, kind := range known {
		if kind.Resource == informers.Jobs {
			c.jobKind = kind
		}
		if kind.Resource == informers.ReplicaSets && target.EveryKind() {
			c.replicaSetKind = kind
		}
	}

	if clusterWide {
		c.keys = append(c.keys, nodesKey)
	}
	// Namespaces are read for their owners, for a selector, and to warn about a target namespace that does not exist.
	if clusterWide || target.NamespaceSelector != nil {
		c.keys = append(c.keys, namespacesKey)
	}

	// A selector may match thousands of namespaces, so it gets one cluster-wide watch for each kind.
	if target.AllNamespaces || target.NamespaceSelector != nil {
		c.addNamespacedKeys(metav1.NamespaceAll, known)
		return c, nil
	}
	for _, namespace := range target.Namespaces {
		if !clusterWide {
			c.keys = append(c.keys, informers.Key{Resource: informers.Namespaces, Namespace: namespace})
		}
		c.addNamespacedKeys(namespace, known)
	}
	return c, nil
}

func (c *cluster) addNamespacedKeys(namespace string, known podspec.Kinds) {
	if c.readsPods {
		c.keys = append(c.keys,
			informers.Key{Resource: informers.Pods, Namespace: namespace},
			informers.Key{Resource: informers.ReplicaSets, Namespace: namespace, Templates: c.replicaSetKind},
		)
	}
	for _, kind := range known {
		key := informers.Key{Resource: kind.Resource, Namespace: namespace, Templates: kind}
		// A scan of pods reads the other kinds to list idle workloads. It skips the templates of ReplicaSets,
		// because old revisions make them too numerous.
		forIdleWorkloads := c.readsPods && kind.Resource != informers.ReplicaSets
		if !forIdleWorkloads && !c.inScope(key) {
			continue
		}

		// Those kinds have few objects, so one shared watch costs less than a watch in each namespace.
		// Jobs are the exception, and include Stocktake's own.
		if c.clusterWide && !c.inScope(key) && kind != c.jobKind {
			key.Namespace = metav1.NamespaceAll
		}
		if !slices.Contains(c.keys, key) {
			c.keys = append(c.keys, key)
		}
	}
}

// inScope reports whether the images of an informer's objects are scanned.
func (c *cluster) inScope(key informers.Key) bool {
	return key.Resource == informers.Pods || slices.Contains(c.templateKinds, key.Templates)
}

// selectNamespaces finds the target's namespaces: those that it names, and those that its selector matches.
func (c *cluster) selectNamespaces() {
	if c.target.AllNamespaces {
		return
	}

	// The list must not be nil even if it stays empty, because nil means every namespace.
	selected := append([]string{}, c.target.Namespaces...)
	if selector := c.target.NamespaceSelector; selector != nil {
		for _, namespace := range c.states[namespacesKey].List(metav1.NamespaceAll) {
			if selector.Matches(labels.Set(namespace.Labels)) {
				selected = append(selected, namespace.Name)
			}
		}
	}
	slices.Sort(selected)
	c.selectedNamespaces = slices.Compact(selected)
}

func (c *cluster) ReadsPods() bool { return c.readsPods }

func (c *cluster) Objects() []*informers.Object { return c.list(c.inScope) }

func (c *cluster) OtherWorkloads() []*informers.Object {
	targetsReplicaSets := slices.ContainsFunc(c.templateKinds, func(kind *podspec.Kind) bool {
		return kind.Resource == informers.ReplicaSets
	})
	return c.list(func(key informers.Key) bool {
		if key.Resource == informers.ReplicaSets && !targetsReplicaSets {
			return true
		}
		return key.Templates != nil && !c.inScope(key)
	})
}

// list returns the objects that the included informers hold for the target's namespaces.
func (c *cluster) list(include func(informers.Key) bool) (objects []*informers.Object) {
	for key, state := range c.states {
		if !include(key) {
			continue
		}
		if c.selectedNamespaces == nil || key.Namespace != metav1.NamespaceAll {
			objects = append(objects, state.List(metav1.NamespaceAll)...)
			continue
		}
		for _, namespace := range c.selectedNamespaces {
			objects = append(objects, state.List(namespace)...)
		}
	}
	return objects
}

// Owner looks up only ReplicaSets and Jobs. Any other owner is taken to be the top-level workload.
func (c *cluster) Owner(namespace string, owner informers.Owner) *informers.Object {
	var key informers.Key
	switch {
	case owner.APIVersion == "apps/v1" && owner.Kind == "ReplicaSet":
		key = informers.Key{Resource: informers.ReplicaSets, Templates: c.replicaSetKind}
	case owner.APIVersion == "batch/v1" && owner.Kind == "Job":
		key = informers.Key{Resource: informers.Jobs, Templates: c.jobKind}
	default:
		return nil
	}

	// The scan has either a cluster-wide informer, or one for each namespace.
	if object := c.states[key].Get(namespace, owner.Name); object != nil {
		return object
	}
	key.Namespace = namespace
	return c.states[key].Get(namespace, owner.Name)
}

func (c *cluster) Namespace(name string) *informers.Object {
	key := namespacesKey
	if !c.clusterWide {
		key.Namespace = name
	}
	return c.states[key].Get("", name)
}

func (c *cluster) Platform(nodeName string) string {
	node := c.states[nodesKey].Get("", nodeName)
	if node == nil {
		return ""
	}
	return informers.Platform(node.Labels)
}

func (c *cluster) Nodes() []*informers.Object { return c.states[nodesKey].List(metav1.NamespaceAll) }
