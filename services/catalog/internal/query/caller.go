package query

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Caller is the user who sent a request.
type Caller interface {
	// Permissions returns what the user may see of the state's scans and namespaces.
	Permissions(ctx context.Context, state *State) (Permissions, error)
}

// Permissions says what a caller may see. The zero value allows nothing.
type Permissions struct {
	// AllScans is true if the caller may read every scan. Otherwise Scans holds those that it may read.
	AllScans bool
	Scans    sets.Set[types.UID]
	// AllPods is true if the caller may list pods in every namespace. Otherwise PodsIn holds the namespaces in which
	// it may. Neither matters if AllScans is true.
	AllPods bool
	PodsIn  sets.Set[string]

	ListNamespaces bool
}

func (p *Permissions) mayRead(scan *Scan) bool { return p.AllScans || p.Scans.Has(scan.UID) }

func (p *Permissions) mayListPods(namespace string) bool { return p.AllPods || p.PodsIn.Has(namespace) }

// seesOnlySomePods reports whether all that the caller sees comes from its permission to list pods in some namespaces.
func (p *Permissions) seesOnlySomePods() bool {
	return !p.AllScans && len(p.Scans) == 0 && !p.AllPods && len(p.PodsIn) > 0
}
