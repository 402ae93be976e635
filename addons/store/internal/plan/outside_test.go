package plan

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

func TestOnlyAStorageNodeThatOthersRunIsOutside(t *testing.T) {
	nodes := []Node{{ID: "own", ReplacedIDs: []string{"replaced"}}, {ID: "external", External: true}}
	for _, tc := range []struct {
		role admin.Role
		want bool
	}{
		{role: admin.Role{ID: "own", Capacity: 1}},
		{role: admin.Role{ID: "replaced", Capacity: 1}},
		{role: admin.Role{ID: "gateway"}},
		{role: admin.Role{ID: "external", Capacity: 1}, want: true},
		{role: admin.Role{ID: "joined", Capacity: 1}, want: true},
	} {
		s := State{Nodes: nodes, Layout: &admin.Layout{Version: 1, Roles: []admin.Role{tc.role}}}
		if got := s.HasOutsideStorage(); got != tc.want {
			t.Errorf("HasOutsideStorage is %t with the role %s, want %t", got, tc.role.ID, tc.want)
		}
	}
}
