package plan

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

func onHosts(hosts ...string) edit {
	return func(s *State) {
		for i, host := range hosts {
			s.Nodes[i].Host = host
		}
	}
}

func TestCopiesAreSpreadUnlessOneHostCanHoldThemAll(t *testing.T) {
	inZones := func(zones ...string) edit {
		return func(s *State) {
			for i, zone := range zones {
				s.Layout.Roles[i].Zone = zone
			}
		}
	}
	firstIsGateway := func(s *State) { s.Layout.Roles[0].Capacity = 0 }
	threeOnA := onHosts("a", "a", "a", "b")
	shared := wait{reason: reasons.SharedHost, cause: "node a runs"}

	tests := []struct {
		name  string
		edits []edit
		want  wait
	}{
		{name: "a host for each node", edits: []edit{onHosts("a", "b", "c", "d")}},
		{name: "fewer nodes on a host than copies", edits: []edit{onHosts("a", "a", "b", "b")}},
		{name: "as many nodes on a host as copies", edits: []edit{threeOnA}, want: shared},
		{name: "two copies", edits: []edit{onHosts("a", "a", "b", "c"), factor(2)}, want: shared},
		{name: "a gateway holds no copy", edits: []edit{threeOnA, firstIsGateway}},
		{name: "a node without a role holds no copy", edits: []edit{threeOnA, withoutRole(0)}},
		{name: "another zone gets a copy", edits: []edit{threeOnA, inZones("m", "m", "m", "n")}},
		{name: "another site gets a copy", edits: []edit{threeOnA, foreignNodeDown}},
		{name: "zones do not separate a host", edits: []edit{threeOnA, inZones("m", "n", "o", "p")}, want: shared},
		{name: "a node without a pod", edits: []edit{onHosts("a", "a", "b")}, want: waiting("n3")},
		{name: "a shared host outranks an unknown one", edits: []edit{onHosts("a", "a", "a")}, want: shared},
		{name: "no layout", edits: []edit{threeOnA, beforeFirstLayout}, want: waiting("layout")},
	}
	for _, test := range tests {
		test.want.check(t, test.name, newState(4, test.edits...).CheckCopiesSpread())
	}
}
