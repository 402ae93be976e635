package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

const managedTag = "managed"

// edit changes a State for a test case.
type edit func(*State)

func storageRole(id, zone string, capacity int64) admin.Role {
	return admin.Role{ID: id, Zone: zone, Capacity: capacity, Tags: []string{managedTag}}
}

func removal(id string) admin.Role { return admin.Role{ID: id, Remove: true} }

// newState returns a healthy cluster in the zone "m", with the edits applied. Its storage nodes are named
// n0, n1 and so on, and have the IDs i0, i1 and so on.
func newState(nodeCount int, edits ...edit) State {
	s := State{ReplicationFactor: 3, Layout: &admin.Layout{Version: 1}}
	var peers []admin.Peer
	for i := range nodeCount {
		peers = append(peers, admin.Peer{ID: fmt.Sprint("i", i), IsUp: true})
	}
	for i, peer := range peers {
		s.Layout.Roles = append(s.Layout.Roles, storageRole(peer.ID, "m", 1))
		s.Nodes = append(s.Nodes, Node{
			Name:        fmt.Sprint("n", i),
			ID:          peer.ID,
			DesiredRole: new(storageRole("", "m", 1)),
			Ready:       true,
			Status:      &admin.Status{LayoutVersion: 1, Nodes: slices.Clone(peers)},
		})
	}

	for _, apply := range edits {
		apply(&s)
	}
	return s
}

func onNodes(change func(*Node), indexes ...int) edit {
	return func(s *State) {
		for _, i := range indexes {
			change(&s.Nodes[i])
		}
	}
}

func outdated(i ...int) edit     { return onNodes(func(n *Node) { n.Outdated = true }, i...) }
func leaving(i ...int) edit      { return onNodes(func(n *Node) { n.Leaving = true }, i...) }
func restarting(i int) edit      { return onNodes(func(n *Node) { n.Restarting = true }, i) }
func notReady(i int) edit        { return onNodes(func(n *Node) { n.Ready = false }, i) }
func notResponding(i int) edit   { return onNodes(func(n *Node) { n.Status = nil }, i) }
func staleConnection(i int) edit { return onNodes(func(n *Node) { n.HasUnresponsivePeer = true }, i) }
func external(i int) edit        { return onNodes(func(n *Node) { n.External = true }, i) }
func neverStarted(i int) edit    { return onNodes(func(n *Node) { n.ID = "" }, i) }

func outOfRotation(i ...int) edit { return onNodes(func(n *Node) { n.OutOfRotation = true }, i...) }
func awaitsRevocation(i int) edit { return onNodes(func(n *Node) { n.AwaitsRevocation = true }, i) }

func draining(s *State)          { s.Draining = true }
func rolloutInProgress(s *State) { s.RolloutInProgress = true }
func joinsOtherGarage(s *State)  { s.JoinsOtherGarage = true }
func layoutUnknown(s *State)     { s.Layout = nil }

func factor(n int) edit { return func(s *State) { s.ReplicationFactor = n } }

// disconnected makes one node report that another is down.
func disconnected(from, to int) edit {
	return func(s *State) {
		if view := s.Nodes[from].Status; view != nil {
			view.Nodes[to].IsUp = false
		}
	}
}

func down(i int) edit {
	return func(s *State) {
		s.Nodes[i].Status = nil
		s.Nodes[i].Ready = false
		for from := range s.Nodes {
			disconnected(from, i)(s)
		}
	}
}

func withoutRole(i int) edit {
	return func(s *State) {
		isNodesRole := func(role admin.Role) bool { return role.ID == s.Nodes[i].ID }
		s.Layout.Roles = slices.DeleteFunc(s.Layout.Roles, isNodesRole)
	}
}

// drained makes a node a leaving node whose role has been removed.
func drained(i int) edit {
	return func(s *State) {
		leaving(i)(s)
		withoutRole(i)(s)
	}
}

func staged(role admin.Role) edit {
	return func(s *State) { s.Layout.StagedRoleChanges = append(s.Layout.StagedRoleChanges, role) }
}

func beforeFirstLayout(s *State) {
	s.Layout = &admin.Layout{}
	for _, node := range s.Nodes {
		node.Status.LayoutVersion = 0
	}
}

// foreignNodeDown adds a storage role for a node that is not a member, and that no node is connected to.
func foreignNodeDown(s *State) {
	s.Layout.Roles = append(s.Layout.Roles, admin.Role{ID: "x", Capacity: 1})
}

// wait describes an expected condition error. The zero value expects nil.
type wait struct {
	reason reasons.Reason
	// cause is a part of the message.
	cause string
}

func waiting(cause string) wait  { return wait{reason: reasons.Waiting, cause: cause} }
func applying(cause string) wait { return wait{reason: reasons.Applying, cause: cause} }
func moving(cause string) wait   { return wait{reason: reasons.Draining, cause: cause} }

func (w wait) check(t *testing.T, what string, got *reasons.ConditionError) {
	t.Helper()
	if got == nil && w == (wait{}) {
		return
	}
	if got == nil || got.Reason != w.reason || !strings.Contains(got.Message, w.cause) {
		t.Errorf("%s: got %#v, want %+v", what, got, w)
	}
}

// steps are the actions of a Plan, with role changes reduced to node IDs.
type steps struct {
	Restart string
	// Apply and Stage hold the IDs of the changed nodes, in order. A removal has the prefix "-".
	Apply, Stage    []string
	Retire, Drained []string
	CheckData       bool
}

func changeIDs(changes []admin.Role) []string {
	var ids []string
	for _, change := range changes {
		if change.Remove {
			ids = append(ids, "-"+change.ID)
		} else {
			ids = append(ids, change.ID)
		}
	}
	return ids
}

type decideTest struct {
	name        string
	edits       []edit
	want        steps
	wantRollout wait
	wantLayout  wait
}

func runDecideTests(t *testing.T, nodeCount int, tests []decideTest) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p := newState(nodeCount, test.edits...).Decide()
			got := steps{
				Restart:   p.Restart,
				Apply:     changeIDs(p.ChangesToApply),
				Stage:     changeIDs(p.ChangesToStage),
				Retire:    p.Retire,
				Drained:   p.Drained,
				CheckData: p.CheckData,
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("steps (-want +got):\n%s", diff)
			}
			test.wantRollout.check(t, "RolloutWait", p.RolloutWait)
			test.wantLayout.check(t, "LayoutWait", p.LayoutWait)
		})
	}
}
