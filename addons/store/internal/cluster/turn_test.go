package cluster

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestClustersOfOneGarageTakeTurnsToChangeItsLayout(t *testing.T) {
	start := time.Now()
	for _, test := range []struct {
		name     string
		released bool
		garage   string
		cluster  types.UID
		after    time.Duration
		want     bool
	}{
		{name: "during a turn", garage: "g", cluster: "b", after: time.Hour},
		{name: "another Garage", garage: "h", cluster: "b", want: true},
		{name: "while the layout spreads", released: true, garage: "g", cluster: "b", after: backgroundDelay / 2},
		{name: "afterwards", released: true, garage: "g", cluster: "b", after: backgroundDelay, want: true},
		{name: "the holder yields", released: true, garage: "g", cluster: "a", after: backgroundDelay},
		{name: "the holder again", released: true, garage: "g", cluster: "a", after: 2 * backgroundDelay, want: true},
	} {
		turns := layoutTurns{last: map[string]layoutTurn{}}
		turns.take("g", "a", start)
		if test.released {
			turns.release("g", start)
		}
		if got := turns.take(test.garage, test.cluster, start.Add(test.after)); got != test.want {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}
