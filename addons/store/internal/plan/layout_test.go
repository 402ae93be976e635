package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

func TestAnUpToDateLayoutNeedsNoStep(t *testing.T) {
	runDecideTests(t, 4, []decideTest{
		{name: "a healthy cluster"},
		{name: "a node that is down keeps its role", edits: []edit{down(1)}},
		{name: "a stale staged removal is ignored", edits: []edit{staged(removal("i0"))}},
	})
}

func TestTheFirstLayoutWaitsUntilItIsSafe(t *testing.T) {
	runDecideTests(t, 4, []decideTest{
		{
			name:       "it includes every node",
			edits:      []edit{beforeFirstLayout},
			want:       steps{Apply: []string{"i0", "i1", "i2", "i3"}},
			wantLayout: applying("layout 1"),
		},
		{
			name:       "it waits for every node",
			edits:      []edit{beforeFirstLayout, down(2)},
			wantLayout: waiting("Waiting for n2"),
		},
		{
			name:       "it waits while no node responds",
			edits:      []edit{down(0), down(1), down(2), down(3), layoutUnknown},
			wantLayout: waiting("Waiting for n0"),
		},
		{
			name:       "it waits for the Garage that the cluster joins",
			edits:      []edit{beforeFirstLayout, joinsOtherGarage},
			wantLayout: waiting("bootstrapPeers"),
		},
		{
			name:       "it waits for an external node to report its state",
			edits:      []edit{beforeFirstLayout, external(3), notResponding(3)},
			wantLayout: waiting("whether the node i3 has a layout"),
		},
		{
			name:       "it needs as many storage nodes as the replication factor",
			edits:      []edit{beforeFirstLayout, factor(5)},
			wantLayout: wait{reason: reasons.NotEnoughNodes},
		},
	})
}

func TestAClusterThatHasLeftAGarageReportsThatItHasNoNodes(t *testing.T) {
	runDecideTests(t, 0, []decideTest{{
		name:       "no members",
		edits:      []edit{layoutUnknown, joinsOtherGarage},
		wantLayout: waiting("It has no nodes"),
	}})
}

func TestOnlyTheOperatorsRoleChangesAreApplied(t *testing.T) {
	runDecideTests(t, 4, []decideTest{
		{
			name:       "a new node gets a role",
			edits:      []edit{withoutRole(3)},
			want:       steps{Apply: []string{"i3"}},
			wantLayout: applying("layout 2"),
		},
		{
			name:       "a new node must first receive the current layout",
			edits:      []edit{withoutRole(3), onNodes(func(n *Node) { n.Status.LayoutVersion = 0 }, 3)},
			wantLayout: waiting("n3 to receive layout 1"),
		},
		{
			name:       "a new zone is applied",
			edits:      []edit{onNodes(func(n *Node) { n.DesiredRole.Zone = "y" }, 1)},
			want:       steps{Apply: []string{"i1"}},
			wantLayout: applying("layout 2"),
		},
		{
			name:       "a stale staged removal is overridden",
			edits:      []edit{withoutRole(3), staged(removal("i0"))},
			want:       steps{Apply: []string{"i3", "i0"}},
			wantLayout: applying("layout 2"),
		},
		{
			name:       "someone else's staged change blocks the layout",
			edits:      []edit{withoutRole(3), staged(admin.Role{ID: "x", Capacity: 1})},
			wantLayout: wait{reason: reasons.ForeignChangesStaged},
		},
		{
			name:       "someone else's staged change is ignored if it has no effect",
			edits:      []edit{withoutRole(3), staged(removal("x"))},
			want:       steps{Apply: []string{"i3"}},
			wantLayout: applying("layout 2"),
		},
	})
}

func TestRemovalsAreBlockedOnlyBelowTheReplicationFactor(t *testing.T) {
	invalidNode := onNodes(func(n *Node) { n.DesiredRole = nil }, 0)
	tests := []struct {
		name  string
		edits []edit
		want  []string
	}{
		{name: "enough nodes remain", edits: []edit{leaving(3)}},
		{name: "too few nodes remain", edits: []edit{leaving(2, 3)}, want: []string{"n2", "n3"}},
		{name: "another cluster's node counts", edits: []edit{leaving(2, 3), foreignNodeDown}},
		{name: "a drained node is not kept", edits: []edit{leaving(2), drained(3)}, want: []string{"n2"}},
		{
			name:  "an invalid node without a role does not count",
			edits: []edit{leaving(3), withoutRole(0), invalidNode},
			want:  []string{"n3"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got, err := newState(4, test.edits...).BlockedRemovals()
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("blocked nodes (-want +got):\n%s", diff)
			}

			var wantErr wait
			if test.want != nil {
				wantErr.reason = reasons.BelowReplicationFactor
			}
			wantErr.check(t, "error", err)
		})
	}
}
