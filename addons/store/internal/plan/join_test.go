package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

func TestBootstrapPeersAreDialedOnlyIfNoLayoutCanBeLost(t *testing.T) {
	peers := []string{"x@a.test:1", "y@b.test:1"}
	gateway := onNodes(func(n *Node) { n.Gateway = true }, 2)
	lost := onNodes(func(n *Node) { n.Lost = true }, 2)
	tests := []struct {
		name    string
		edits   []edit
		want    []string
		wantErr wait
	}{
		{name: "an empty cluster dials all", edits: []edit{beforeFirstLayout}, want: peers},
		{name: "a cluster with a layout dials only nodes of it", edits: []edit{foreignNodeDown}, want: peers[:1]},
		{name: "one node is enough to know the layout", edits: []edit{foreignNodeDown, down(2)}, want: peers[:1]},
		{name: "a separate layout", wantErr: wait{reason: reasons.SeparateLayouts, cause: "bootstrapPeers"}},
		{name: "a node that is down may have a layout", edits: []edit{beforeFirstLayout, down(2)}, wantErr: waiting("n2")},
		{
			name:    "so may a node whose ID is not recorded",
			edits:   []edit{beforeFirstLayout, down(2), neverStarted(2)},
			wantErr: waiting("n2"),
		},
		{name: "a leaving gateway never starts", edits: []edit{beforeFirstLayout, down(2), leaving(2), gateway}, want: peers},
		{name: "a lost node never starts", edits: []edit{beforeFirstLayout, down(2), leaving(2), lost}, want: peers},
		{name: "an external node is not awaited", edits: []edit{beforeFirstLayout, down(2), external(2)}, want: peers},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got, err := newState(3, test.edits...).BootstrapPeersToDial(peers)
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("peers (-want +got):\n%s", diff)
			}
			test.wantErr.check(t, "the error", err)
		})
	}
}
