package plan

import "testing"

func TestARolloutRestartsOneNodeAtATime(t *testing.T) {
	runDecideTests(t, 4, []decideTest{
		{
			name:        "the last outdated node restarts first",
			edits:       []edit{outdated(0, 1, 2, 3)},
			want:        steps{Restart: "n3"},
			wantRollout: waiting("Restarting n3"),
		},
		{
			name:        "the next restart waits for the new pod",
			edits:       []edit{outdated(0, 1, 2), restarting(3)},
			wantRollout: waiting("Waiting for n3"),
		},
		{
			name:        "the next restart waits for the node to respond",
			edits:       []edit{outdated(0, 1, 2), down(3)},
			wantRollout: waiting("Waiting for n3"),
		},
		{
			name:        "the next restart waits for the pod to be ready",
			edits:       []edit{outdated(0, 1, 2), notReady(3)},
			wantRollout: waiting("Waiting for n3"),
		},
		{
			name:        "the next restart waits for every connection",
			edits:       []edit{outdated(0, 1, 2), disconnected(0, 3)},
			wantRollout: waiting("n0 to connect"),
		},
		{
			name:        "the next restart waits for a stale connection to recover",
			edits:       []edit{outdated(0, 1, 2), staleConnection(0)},
			wantRollout: waiting("n0 to reconnect"),
		},
		{
			name:        "the rollout lasts until the last node has rejoined",
			edits:       []edit{rolloutInProgress, disconnected(1, 0)},
			wantRollout: waiting("n1 to connect"),
		},
		{
			name:  "the rollout ends when all nodes have rejoined",
			edits: []edit{rolloutInProgress},
		},
		{
			name:        "a node that is down restarts first",
			edits:       []edit{outdated(0, 1, 2, 3), down(1)},
			want:        steps{Restart: "n1"},
			wantRollout: waiting("Restarting n1"),
		},
		{
			name:        "a template that failed on one node is not given to a node that is down",
			edits:       []edit{outdated(0, 1, 2), down(1), down(3)},
			wantRollout: waiting("Waiting for n3"),
		},
		{
			name:        "a ready node whose admin API does not respond is not treated as down",
			edits:       []edit{outdated(0, 1, 2, 3), notResponding(1)},
			wantRollout: waiting("Waiting for n1"),
		},
		{
			name:        "no node restarts during a drain",
			edits:       []edit{outdated(0), draining},
			wantRollout: waiting("Waiting for Garage"),
			wantLayout:  waiting("does not change during a rollout"),
		},
		{
			name:        "no node restarts while another cluster's storage node is down",
			edits:       []edit{outdated(0), foreignNodeDown},
			wantRollout: waiting("has a role, and is down"),
		},
		{
			name:        "no node is added during a rollout",
			edits:       []edit{outdated(0), withoutRole(3)},
			want:        steps{Restart: "n0"},
			wantRollout: waiting("Restarting n0"),
			wantLayout:  waiting("does not change during a rollout"),
		},
		{
			name:        "no node is removed during a rollout",
			edits:       []edit{restarting(0), leaving(3)},
			wantRollout: waiting("Waiting for n0"),
			wantLayout:  waiting("does not change during a rollout"),
		},
		{
			name:        "a leaving node that is down gets the new template, so that it can be drained",
			edits:       []edit{leaving(3), down(3), outdated(3)},
			want:        steps{Restart: "n3"},
			wantRollout: waiting("Restarting n3"),
			wantLayout:  waiting("does not change during a rollout"),
		},
	})
}
