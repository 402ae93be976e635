package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

func TestALeavingNodeIsDrainedBeforeItIsStopped(t *testing.T) {
	checkN3 := steps{Drained: []string{"n3"}, CheckData: true}
	runDecideTests(t, 4, []decideTest{
		{
			name:       "its role is removed first",
			edits:      []edit{leaving(3)},
			want:       steps{Apply: []string{"-i3"}},
			wantLayout: applying("layout 2"),
		},
		{
			name:       "its role stays while a connection is stale",
			edits:      []edit{leaving(3), staleConnection(0)},
			wantLayout: waiting("n0 to reconnect"),
		},
		{
			name:       "its role stays while it is down",
			edits:      []edit{leaving(3), down(3)},
			wantLayout: waiting("remove the node i3"),
		},
		{
			name:       "its role stays while another node is down",
			edits:      []edit{leaving(3), down(0)},
			wantLayout: waiting("Waiting for n0"),
		},
		{
			name:       "its role stays if too few nodes would remain",
			edits:      []edit{leaving(2, 3)},
			wantLayout: wait{reason: reasons.NotEnoughNodes},
		},
		{
			name:       "it runs until Garage has moved the metadata",
			edits:      []edit{drained(3), draining},
			wantLayout: moving("move its metadata"),
		},
		{
			name:       "the message names it if it is down during the move",
			edits:      []edit{drained(3), draining, down(3)},
			wantLayout: moving("n3 is down"),
		},
		{
			name:       "with two copies, skipping it needs --allow-missing-data",
			edits:      []edit{drained(3), draining, down(3), factor(2)},
			wantLayout: moving("--version 1 --allow-missing-data."),
		},
		{
			name:       "the data is checked after the metadata has moved",
			edits:      []edit{drained(3)},
			want:       checkN3,
			wantLayout: moving("Finishing"),
		},
		{
			name:       "the check waits for it if it is down",
			edits:      []edit{drained(3), down(3)},
			wantLayout: waiting("lost-nodes=i3"),
		},
		{
			name:       "the check does not wait for a lost node",
			edits:      []edit{drained(3), down(3), onNodes(func(n *Node) { n.Lost = true }, 3)},
			want:       checkN3,
			wantLayout: moving("Finishing"),
		},
		{
			name:       "the check does not wait for an external node",
			edits:      []edit{drained(3), down(3), external(3)},
			want:       checkN3,
			wantLayout: moving("Finishing"),
		},
		{
			name:       "the data is also checked when no node is leaving",
			edits:      []edit{func(s *State) { s.PlacementChanged = true }},
			want:       steps{CheckData: true},
			wantLayout: moving("Finishing"),
		},
		{
			name:       "a gateway has no data to check",
			edits:      []edit{drained(3), onNodes(func(n *Node) { n.Gateway = true }, 3)},
			want:       steps{Retire: []string{"n3"}},
			wantLayout: moving("Finishing"),
		},
		{
			name:  "a node that never started is stopped at once",
			edits: []edit{drained(3), down(3), neverStarted(3)},
			want:  steps{Retire: []string{"n3"}},
		},
	})
}

func TestADrainMovesMetadataAndThenBlocks(t *testing.T) {
	tests := []struct {
		name    string
		current DrainStage
		// progress is that of the node i1. The node i0 has finished.
		progress  admin.RepairProgress
		wantStart DrainStage
		wantWait  wait
	}{
		{
			name:      "metadata moves first",
			progress:  admin.RepairProgress{Started: true},
			wantStart: MovingMetadata,
			wantWait:  moving("metadata"),
		},
		{
			name:     "the first stage lasts until every node has sent its metadata",
			current:  MovingMetadata,
			progress: admin.RepairProgress{Started: true, SendingMetadata: true},
			wantWait: moving("metadata"),
		},
		{
			name:      "blocks do not delay the end of the first stage",
			current:   MovingMetadata,
			progress:  admin.RepairProgress{Started: true, FetchingBlocks: true, FailedBlocks: 1},
			wantStart: MovingBlocks,
			wantWait:  moving("blocks"),
		},
		{
			name:      "a restart in the first stage starts the drain over",
			current:   MovingMetadata,
			wantStart: MovingMetadata,
			wantWait:  moving("metadata"),
		},
		{
			name:      "a restart in the second stage starts the drain over",
			current:   MovingBlocks,
			wantStart: MovingMetadata,
			wantWait:  moving("metadata"),
		},
		{
			name:     "the second stage lasts until every node has fetched its blocks",
			current:  MovingBlocks,
			progress: admin.RepairProgress{Started: true, FetchingBlocks: true},
			wantWait: moving("blocks"),
		},
		{
			name:     "failed blocks are reported",
			current:  MovingBlocks,
			progress: admin.RepairProgress{Started: true, FailedBlocks: 2},
			wantWait: moving("i1 [managed] cannot fetch 2"),
		},
		{
			name:     "a routine table sync does not delay the end of the drain",
			current:  MovingBlocks,
			progress: admin.RepairProgress{Started: true, SendingMetadata: true},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			test.progress.NodeID = "i1"
			progress := []admin.RepairProgress{{NodeID: "i0", Started: true}, test.progress}

			start, err := newState(2).NextDrainStage(test.current, progress)
			if start != test.wantStart {
				t.Errorf("got the stage %v, want %v", start, test.wantStart)
			}
			test.wantWait.check(t, "error", err)
		})
	}
}

func TestADrainedNodeOnlySendsItsMetadata(t *testing.T) {
	s := newState(3, withoutRole(2))
	want := map[DrainStage][]string{
		MovingMetadata: {"i0", "i1", "i2"},
		MovingBlocks:   {"i0", "i1"},
	}
	for stage, ids := range want {
		if diff := cmp.Diff(ids, s.DrainParticipants(stage, []string{"n2"})); diff != "" {
			t.Errorf("participants of stage %v (-want +got):\n%s", stage, diff)
		}
	}
}
