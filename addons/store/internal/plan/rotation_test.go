package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyNodesThatHoldTheKeysAreInRotation(t *testing.T) {
	onlyLastTwo := func(s *State) { s.Nodes = s.Nodes[2:] }
	tests := []struct {
		name  string
		edits []edit
		want  []string
	}{
		{name: "a healthy cluster serves from all nodes"},
		{name: "started nodes serve before the first layout", edits: []edit{beforeFirstLayout}},
		{name: "a node that never started is out", edits: []edit{beforeFirstLayout, neverStarted(3)}, want: []string{"n3"}},
		{name: "a restarting node stays in", edits: []edit{down(3), draining}},
		{name: "a node without a role is out", edits: []edit{withoutRole(3)}, want: []string{"n3"}},
		{name: "a new node stays out during the drain", edits: []edit{outOfRotation(3), draining}, want: []string{"n3"}},
		{name: "a new node stays out with no layout", edits: []edit{outOfRotation(3), layoutUnknown}, want: []string{"n3"}},
		{name: "a new node comes in after the drain", edits: []edit{outOfRotation(3)}},
		{name: "a leaving node is out before it loses its role", edits: []edit{leaving(3)}, want: []string{"n3"}},
		{name: "a node whose removal is blocked stays in", edits: []edit{leaving(2, 3)}},
		{name: "a node starts out until it has revoked", edits: []edit{down(3), awaitsRevocation(3)}, want: []string{"n3"}},
		{
			name:  "a node stays out until it has revoked",
			edits: []edit{outOfRotation(2, 3), awaitsRevocation(3)},
			want:  []string{"n3"},
		},
		{name: "a serving node stays in while it revokes", edits: []edit{awaitsRevocation(3)}},
		{
			name:  "a leaving node stays in until its replacement can serve",
			edits: []edit{drained(2), outOfRotation(3), draining, onlyLastTwo, factor(1)},
			want:  []string{"n3"},
		},
		{
			name:  "the replacement takes over after the drain",
			edits: []edit{drained(2), outOfRotation(3), onlyLastTwo, factor(1)},
			want:  []string{"n2"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, newState(4, test.edits...).OutOfRotation(true)); diff != "" {
				t.Errorf("out of rotation (-want +got):\n%s", diff)
			}
		})
	}
}

func TestARejectedSpecDoesNotChangeTheRotationOfLeavingNodes(t *testing.T) {
	s := newState(5, leaving(3, 4), outOfRotation(4))
	if diff := cmp.Diff([]string{"n4"}, s.OutOfRotation(false)); diff != "" {
		t.Errorf("with a rejected spec (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{"n3", "n4"}, s.OutOfRotation(true)); diff != "" {
		t.Errorf("with an accepted spec (-want +got):\n%s", diff)
	}
}

func TestRevocationsAreCompleteOnceEveryNodeWithARoleHasRevoked(t *testing.T) {
	tests := []struct {
		name  string
		edits []edit
		want  bool
	}{
		{name: "all nodes have revoked", want: true},
		{name: "a node without a role holds no keys", edits: []edit{withoutRole(2), awaitsRevocation(2)}, want: true},
		{name: "a node is down", edits: []edit{down(2), awaitsRevocation(2)}},
		{name: "the metadata is moving", edits: []edit{draining}},
		{name: "no node responds", edits: []edit{layoutUnknown}},
		{name: "there is no layout", edits: []edit{beforeFirstLayout}},
	}
	for _, test := range tests {
		if got := newState(3, test.edits...).RevocationsComplete(); got != test.want {
			t.Errorf("%s: got %t, want %t", test.name, got, test.want)
		}
	}
}
