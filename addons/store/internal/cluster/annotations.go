package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
)

// minIDPrefixLength is the number of hex digits with which Garage abbreviates a node ID.
const minIDPrefixLength = 16

// annotationItems returns the items of one of the cluster's comma-separated annotations.
func (s *scope) annotationItems(key string) []string {
	return strings.Fields(strings.ReplaceAll(s.cluster.Annotations[key], ",", " "))
}

func matchesNodeID(prefix, id string) bool {
	return len(prefix) >= minIDPrefixLength && strings.HasPrefix(id, prefix)
}

// isMarkedLost reports whether the lost-nodes annotation lists the node with the given ID.
func (s *scope) isMarkedLost(id string) bool {
	prefixes := s.annotationItems(v1beta2.LostNodesAnnotation)
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return matchesNodeID(prefix, id) })
}

// pruneAnnotations removes the requests that are complete from the cluster's annotations. The patch fails
// with a conflict if the cluster has changed since it was read.
func (s *scope) pruneAnnotations(ctx context.Context) error {
	before := s.cluster.DeepCopy()
	if s.connectNodesDone {
		delete(s.cluster.Annotations, v1beta2.ConnectNodesAnnotation)
	}
	s.pruneLostNodes()
	if maps.Equal(before.Annotations, s.cluster.Annotations) {
		return nil
	}

	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	return client.IgnoreNotFound(s.Patch(ctx, s.cluster, patch))
}

// pruneLostNodes removes a node from the lost-nodes annotation once it is retired or responds again. The
// node's PVCs can bring the same ID back, and a later drain must then wait for that node.
func (s *scope) pruneLostNodes() {
	prefixes := s.annotationItems(v1beta2.LostNodesAnnotation)
	wasObserved := s.state.Nodes != nil
	if len(prefixes) == 0 || !wasObserved {
		return
	}

	var stillDown []string
	for _, prefix := range prefixes {
		isDown := func(node plan.Node) bool { return matchesNodeID(prefix, node.ID) && !s.state.IsUp(node) }
		if slices.ContainsFunc(s.state.Nodes, isDown) {
			stillDown = append(stillDown, prefix)
		}
	}

	switch {
	case len(stillDown) == 0:
		delete(s.cluster.Annotations, v1beta2.LostNodesAnnotation)
	case len(stillDown) < len(prefixes):
		s.cluster.Annotations[v1beta2.LostNodesAnnotation] = strings.Join(stillDown, ",")
	}
}
