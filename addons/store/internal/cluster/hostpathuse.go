package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/validation"
)

// poolKey identifies a pool among those of all clusters.
type poolKey struct {
	cluster client.ObjectKey
	name    string
}

// hostPathUse describes directories on a host that a pool uses, or that its spec asks for.
type hostPathUse struct {
	pool  poolKey
	host  string
	paths []string
	// exists is true if the pool has a member on the host.
	exists bool
}

func (u hostPathUse) overlaps(other hostPathUse) bool {
	return u.host == other.host && u.pool.cluster != other.pool.cluster && validation.PathsOverlap(u.paths, other.paths)
}

// hostPathUses holds the uses of all clusters.
type hostPathUses []hostPathUse

// refusedPools returns the pools that overlap, on any host, with a member that another cluster has there.
func (uses hostPathUses) refusedPools() sets.Set[poolKey] {
	refused := sets.New[poolKey]()
	for _, use := range uses {
		if slices.ContainsFunc(uses, func(other hostPathUse) bool { return other.exists && use.overlaps(other) }) {
			refused.Insert(use.pool)
		}
	}
	return refused
}

// conflictingCluster returns the name of a cluster that the use conflicts with, or "" if there is none.
//
// Two clusters can be reconciled at the same time, so a new member also yields to another cluster's spec. The
// exception is the spec of a refused pool, which does not hold back a pool that is not refused.
func (uses hostPathUses) conflictingCluster(use hostPathUse, refused sets.Set[poolKey]) string {
	var clusters []string
	for _, other := range uses {
		takesPrecedence := use.exists || refused.Has(other.pool) && !refused.Has(use.pool)
		if use.overlaps(other) && (other.exists || !takesPrecedence) {
			clusters = append(clusters, other.pool.cluster.String())
		}
	}
	if len(clusters) == 0 {
		return ""
	}
	return slices.Min(clusters)
}
