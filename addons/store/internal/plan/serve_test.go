package plan

import (
	"fmt"
	"testing"
)

func TestOnlyANodeThatHoldsTheKeysGetsRequests(t *testing.T) {
	benched := on(func(n *Node) { n.Benched = true }, 3)
	alone := func(w *World) { w.Nodes, w.Factor = w.Nodes[2:], 1 }
	for name, c := range map[string]struct {
		edits []edit
		want  string
	}{
		"a steady cluster":                     {nil, "[]"},
		"one with no layout yet":               {[]edit{noLayout}, "[]"},
		"but not a node that has yet to start": {[]edit{noLayout, on(func(n *Node) { n.ID = "" }, 3)}, "[n3]"},
		"a node that restarts":                 {[]edit{down(3), draining}, "[]"},
		"a new node":                           {[]edit{roleless(3)}, "[n3]"},
		"and while it is sent the keys":        {[]edit{benched, draining}, "[n3]"},
		"and while no node answers":            {[]edit{benched, func(w *World) { w.Layout = nil }}, "[n3]"},
		"but no longer":                        {[]edit{benched}, "[]"},
		"a node before it loses its role":      {[]edit{leaving(3)}, "[n3]"},
		"unless it has to stay":                {[]edit{leaving(2, 3)}, "[]"},
		"or its successor cannot serve yet":    {[]edit{leaving(2), roleless(2), benched, draining, alone}, "[n3]"},
		"which takes over when Garage is done": {[]edit{leaving(2), roleless(2), benched, alone}, "[n2]"},
	} {
		w := steady(4)
		for _, edit := range c.edits {
			edit(w)
		}
		if got := fmt.Sprint(w.Benched(true)); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestARefusedSpecNeitherBenchesALeavingNodeNorRecallsOne(t *testing.T) {
	w := steady(5)
	leaving(3, 4)(w)
	w.Nodes[4].Benched = true
	if got := fmt.Sprint(w.Benched(false), w.Benched(true)); got != "[n4] [n3 n4]" {
		t.Errorf("got %s", got)
	}
}
