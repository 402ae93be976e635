package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

func TestNextStage(t *testing.T) {
	for name, c := range map[string]struct {
		present Stage
		other   admin.Progress
		start   Stage
		wait    string
	}{
		"the metadata moves first":             {NoStage, admin.Progress{Started: true}, MovingMetadata, "metadata"},
		"until every node has sent it":         {MovingMetadata, admin.Progress{Started: true, Sending: true}, NoStage, "metadata"},
		"whatever its blocks do meanwhile":     {MovingMetadata, admin.Progress{Started: true, Fetching: true, Failing: 1}, MovingBlocks, "blocks"},
		"a restart forgets the work":           {MovingMetadata, admin.Progress{}, MovingMetadata, "metadata"},
		"in either stage":                      {MovingBlocks, admin.Progress{}, MovingMetadata, "metadata"},
		"the blocks are waited for":            {MovingBlocks, admin.Progress{Started: true, Fetching: true}, NoStage, "blocks"},
		"and one that fails is told of":        {MovingBlocks, admin.Progress{Started: true, Failing: 2}, NoStage, "i1 [t] cannot fetch 2"},
		"a routine sync does not hold the end": {MovingBlocks, admin.Progress{Started: true, Sending: true}, NoStage, "<nil>"},
	} {
		c.other.ID = "i1"
		if start, wait := steady(2).NextStage(c.present, []admin.Progress{{ID: "i0", Started: true}, c.other}); start != c.start || !strings.Contains(fmt.Sprint(wait), c.wait) {
			t.Errorf("%s: got %v, %v", name, start, wait)
		}
	}
}

func TestADrainedNodeMovesOnlyItsMetadata(t *testing.T) {
	w := steady(3)
	roleless(2)(w)
	if got := fmt.Sprint(w.Movers(MovingMetadata, []string{"n2"}), w.Movers(MovingBlocks, []string{"n2"})); got != "[i0 i1 i2] [i0 i1]" {
		t.Errorf("got %s", got)
	}
}
