package plan

import "slices"

// OutOfRotation names the nodes that must not receive client requests. Only a node with a role holds the
// keys and buckets. Any other node passes its health check but denies every request.
//
// While specAccepted is false, no node is taken out of rotation merely because the spec no longer lists it.
func (s State) OutOfRotation(specAccepted bool) []string {
	blocked, _ := s.BlockedRemovals()
	isLeaving := func(node Node) bool {
		return node.Leaving && (specAccepted || node.OutOfRotation) && !slices.Contains(blocked, node.Name)
	}
	// Leaving nodes keep serving until a remaining node can take over.
	hasReplacement := slices.ContainsFunc(s.Nodes, func(node Node) bool {
		return node.Ready && !isLeaving(node) && s.canServe(node)
	})

	var excluded []string
	for _, node := range s.Nodes {
		if !s.canServe(node) || isLeaving(node) && hasReplacement {
			excluded = append(excluded, node.Name)
		}
	}
	return excluded
}

// canServe reports whether a node has the keys and buckets that it needs to handle requests.
func (s State) canServe(node Node) bool {
	switch {
	case node.AwaitsRevocation && (node.OutOfRotation || node.Status == nil):
		// A node that already serves stays in, so that a failed revocation causes no outage.
		return false
	case !s.HasLayout():
		// The roles are unknown, so a node that has started keeps its current state.
		return !node.OutOfRotation && node.ID != ""
	case s.Draining:
		// A new node is still receiving the keys and buckets, and a leaving node still has them.
		return !node.OutOfRotation && (node.Leaving || s.HasRole(node))
	default:
		return s.HasRole(node)
	}
}

// RevocationsComplete reports whether every node that has a role has revoked the pending credentials. During
// a drain that is unknown, because a new node may not have received them yet.
func (s State) RevocationsComplete() bool {
	withRole := filter(s.Nodes, func(node Node) bool { return !node.External && s.HasRole(node) })
	awaitsRevocation := func(node Node) bool { return node.AwaitsRevocation }
	return len(withRole) > 0 && !s.Draining && !slices.ContainsFunc(withRole, awaitsRevocation)
}
