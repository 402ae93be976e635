package plan

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// remoteSite federates the cluster with a site in the given zone, which has one node with the ID "r".
func remoteSite(zone string) edit {
	return func(s *State) {
		s.Federation = Federation{Zone: "m", RemoteZones: []string{zone}, ManagedTag: managedTag}
		s.Layout.Roles = append(s.Layout.Roles, storageRole("r", zone, 1))
		for _, node := range s.Nodes {
			node.Status.Nodes = append(node.Status.Nodes, admin.Peer{ID: "r", IsUp: true, Hostname: "r"})
		}
	}
}

func firstNodeGrown(s *State) { s.Nodes[0].DesiredRole.Capacity = 2 }

func TestTheFirstZoneAppliesWhatEverySiteHasStaged(t *testing.T) {
	remote := remoteSite("z")
	remoteChange := staged(storageRole("r", "z", 5))
	runDecideTests(t, 3, []decideTest{
		{
			name:  "nothing is staged",
			edits: []edit{remote},
		},
		{
			name:       "a remote change is applied",
			edits:      []edit{remote, remoteChange},
			want:       steps{Apply: []string{"r"}},
			wantLayout: applying("layout 2"),
		},
		{
			name:       "local and remote changes are applied together",
			edits:      []edit{remote, remoteChange, firstNodeGrown},
			want:       steps{Apply: []string{"i0", "r"}},
			wantLayout: applying("layout 2"),
		},
		{
			name:       "a remote removal is applied",
			edits:      []edit{remote, staged(removal("r"))},
			want:       steps{Apply: []string{"-r"}},
			wantLayout: applying("layout 2"),
		},
		{
			name:        "a remote change waits for a local rollout",
			edits:       []edit{remote, remoteChange, outdated(1), after(turnInterval)},
			want:        steps{Restart: "n1"},
			wantRollout: waiting("Restarting n1"),
			wantLayout:  waiting("does not change during a rollout"),
		},
		{
			name:       "a new remote node must be connected",
			edits:      []edit{remote, staged(storageRole("new", "z", 1))},
			wantLayout: waiting("Waiting for the node new"),
		},
		{
			name:       "a change in an unlisted zone blocks the layout",
			edits:      []edit{remote, firstNodeGrown, staged(storageRole("r", "elsewhere", 1))},
			wantLayout: wait{reason: reasons.ForeignChangesStaged},
		},
		{
			name:       "the first layout is applied when no site has one",
			edits:      []edit{remote, beforeFirstLayout},
			want:       steps{Apply: []string{"i0", "i1", "i2"}},
			wantLayout: applying("layout 1"),
		},
		{
			name:       "the first layout waits while another site may have one",
			edits:      []edit{remote, beforeFirstLayout, func(s *State) { s.Federation.RemoteMayHaveLayout = true }},
			wantLayout: waiting("Waiting for the layout of"),
		},
	})
}

func TestALaterZoneOnlyStagesItsChanges(t *testing.T) {
	remote := remoteSite("a")
	waitingForRemote := waiting("Waiting for the site in the zone a")
	runDecideTests(t, 3, []decideTest{
		{
			name:       "a local change is staged",
			edits:      []edit{remote, firstNodeGrown},
			want:       steps{Stage: []string{"i0"}},
			wantLayout: waitingForRemote,
		},
		{
			name:       "a change is not staged twice",
			edits:      []edit{remote, firstNodeGrown, staged(storageRole("i0", "m", 2))},
			wantLayout: waitingForRemote,
		},
		{
			name:        "nothing is staged during a rollout",
			edits:       []edit{remote, firstNodeGrown, outdated(1), after(turnInterval)},
			want:        steps{Restart: "n1"},
			wantRollout: waiting("Restarting n1"),
			wantLayout:  waiting("does not change during a rollout"),
		},
		{
			name:       "a removal that is no longer wanted is withdrawn",
			edits:      []edit{remote, staged(removal("i0"))},
			want:       steps{Stage: []string{"i0"}},
			wantLayout: waitingForRemote,
		},
		{
			name:       "a leaving node's staged role is withdrawn before the node is stopped",
			edits:      []edit{remote, drained(2), staged(storageRole("i2", "m", 1))},
			want:       steps{Stage: []string{"-i2"}},
			wantLayout: waitingForRemote,
		},
		{
			name:       "the drain continues once the role is withdrawn",
			edits:      []edit{remote, drained(2), staged(removal("i2"))},
			want:       steps{Drained: []string{"n2"}, CheckData: true},
			wantLayout: moving("Finishing the change"),
		},
		{
			name:       "the later zone applies if the first zone has no operator",
			edits:      []edit{remote, firstNodeGrown, func(s *State) { s.Layout.Role("r").Tags = nil }},
			want:       steps{Apply: []string{"i0"}},
			wantLayout: applying("layout 2"),
		},
	})
}

func TestDisjointLayoutsAreNeverConnected(t *testing.T) {
	small := *newState(3).Layout
	large := *newState(4).Layout
	unrelated := admin.Layout{Version: 1, Roles: []admin.Role{{ID: "x"}}}
	tests := []struct {
		name                 string
		local, remote, third admin.Layout
		want                 bool
	}{
		{name: "two empty sites connect", want: true},
		{name: "an empty site joins overlapping layouts", remote: small, third: large, want: true},
		{name: "disjoint layouts do not connect", local: small, remote: unrelated},
		{name: "an empty site does not link disjoint layouts", remote: small, third: unrelated},
		{name: "overlapping layouts connect despite a third", local: small, remote: large, third: unrelated, want: true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			all := []admin.Layout{test.local, test.remote, test.third}
			if got := CanJoin(test.local, test.remote, all); got != test.want {
				t.Errorf("got %t, want %t", got, test.want)
			}
		})
	}
}
