package plan

import (
	"slices"
	"testing"
	"time"
)

// after sets the clock. At midnight, the first of two, three or four storage nodes has its turn.
func after(sinceMidnight time.Duration) edit {
	return func(s *State) { s.ObservedAt = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(sinceMidnight) }
}

// runsOnly leaves all nodes outside a range to other GarageClusters. Those nodes stay connected, and keep their roles.
func runsOnly(from, to int) edit {
	return func(s *State) {
		s.Federation.ManagedTag = managedTag
		s.Nodes = s.Nodes[from:to]
	}
}

func asGateway(i int) edit {
	return func(s *State) {
		s.Layout.Roles[i].Capacity = 0
		s.Nodes[i].DesiredRole.Capacity = 0
		s.Nodes[i].Gateway = true
	}
}

func TestTheStorageNodesOfASharedGarageTakeTurns(t *testing.T) {
	const betweenTurns = 30 * time.Second
	reverseRoles := func(s *State) { slices.Reverse(s.Layout.Roles) }
	lastIsUnmanaged := func(s *State) { s.Layout.Roles[3].Tags = nil }

	runDecideTests(t, 4, []decideTest{
		{
			name:        "the node whose turn it is restarts",
			edits:       []edit{outdated(0, 1), runsOnly(0, 2), after(14 * time.Second)},
			want:        steps{Restart: "n0"},
			wantRollout: waiting("Restarting n0"),
		},
		{
			name:        "a turn ends",
			edits:       []edit{outdated(0, 1), runsOnly(0, 2), after(15 * time.Second)},
			wantRollout: waiting("n1 restarts in its turn, at 00:01:00 UTC"),
		},
		{
			name:        "no node restarts in another cluster's turn, whatever the order of the roles",
			edits:       []edit{outdated(0, 1), runsOnly(0, 2), reverseRoles, after(2 * time.Minute)},
			wantRollout: waiting("n0 restarts in its turn, at 00:04:00 UTC"),
		},
		{
			name:        "a turn is not used while another cluster's node is down",
			edits:       []edit{outdated(0), down(3), runsOnly(0, 2), after(0)},
			wantRollout: waiting("has a role, and is down"),
		},
		{
			name:        "a node that is down needs no turn",
			edits:       []edit{outdated(1), down(1), runsOnly(0, 2), after(betweenTurns)},
			want:        steps{Restart: "n1"},
			wantRollout: waiting("Restarting n1"),
		},
		{
			name:        "a gateway needs no turn",
			edits:       []edit{outdated(3), asGateway(3), runsOnly(3, 4), after(betweenTurns)},
			want:        steps{Restart: "n3"},
			wantRollout: waiting("Restarting n3"),
		},
		{
			name:        "another cluster's gateways cause no turns",
			edits:       []edit{outdated(0), asGateway(3), runsOnly(0, 3), after(betweenTurns)},
			want:        steps{Restart: "n0"},
			wantRollout: waiting("Restarting n0"),
		},
		{
			name:        "a storage node that no operator runs causes no turns",
			edits:       []edit{outdated(0), lastIsUnmanaged, runsOnly(0, 3), after(betweenTurns)},
			want:        steps{Restart: "n0"},
			wantRollout: waiting("Restarting n0"),
		},
	})
}

func TestTwoSitesRestartEveryNodeAndNeverCloseTogether(t *testing.T) {
	restartedAt := map[string]time.Duration{}
	for now := time.Duration(0); now < 5*turnInterval; now += time.Second {
		for _, site := range []edit{runsOnly(0, 2), runsOnly(2, 5)} {
			name := newState(5, outdated(0, 1, 2, 3, 4), site, after(now)).Decide().Restart
			if name != "" {
				checkNoRecentRestart(t, restartedAt, name, now)
				restartedAt[name] = now
			}
		}
	}
	if len(restartedAt) != 5 {
		t.Errorf("one round restarted %v, want all five nodes", restartedAt)
	}
}

func checkNoRecentRestart(t *testing.T, restartedAt map[string]time.Duration, name string, now time.Duration) {
	t.Helper()
	for other, then := range restartedAt {
		if other != name && now-then < 45*time.Second {
			t.Fatalf("%s may restart %v after %s", name, now-then, other)
		}
	}
}
