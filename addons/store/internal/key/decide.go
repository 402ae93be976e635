package key

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
)

// wish is an entry of bucketPermissions or keyPermissions.
type wish struct {
	v1beta1.Access
	// met is false if its bucket cannot be found, or it has no grant.
	met bool
}

type change struct {
	bucket      string
	allow, deny v1beta1.Rights
}

// decide returns the key's next status.access, and the changes that lead there from the rights that
// it holds. Buckets that neither the wishes nor the last status name are left alone.
func decide(wishes []wish, before []v1beta1.Access, held map[string]v1beta1.Rights, hasObject func(id string) bool) (after []v1beta1.Access, changes []change) {
	// What was issued stays, but nothing more is given, and it is not given again.
	keep := func(old v1beta1.Access, most v1beta1.Rights) {
		if old.Rights = both(old.Rights, both(most, held[old.BucketID])); old.Rights != (v1beta1.Rights{}) {
			after = append(after, old)
		}
	}
	for _, wish := range wishes {
		if wish.met {
			after = append(after, wish.Access)
		}
	}
	want := map[string]v1beta1.Rights{}
	for _, old := range before {
		want[old.BucketID] = v1beta1.Rights{}
		for _, wish := range wishes {
			if !wish.met && wish.Via == old.Via {
				keep(old, wish.Rights)
			}
		}
		if strings.HasPrefix(old.Via, grant.ViaBucketPrefix) && !hasObject(old.BucketID) { // a retained bucket keeps its settings
			keep(old, old.Rights)
		}
	}
	slices.SortStableFunc(after, func(a, b v1beta1.Access) int { return cmp.Compare(a.Via, b.Via) })
	after = distinct(after)
	for _, access := range after {
		want[access.BucketID] = either(want[access.BucketID], access.Rights)
	}
	for _, id := range slices.Sorted(maps.Keys(want)) {
		if want[id] != held[id] {
			changes = append(changes, change{bucket: id, allow: without(want[id], held[id]), deny: without(held[id], want[id])})
		}
	}
	return after, changes
}

func distinct(list []v1beta1.Access) (kept []v1beta1.Access) {
	for _, access := range list {
		if !slices.Contains(kept, access) {
			kept = append(kept, access)
		}
	}
	return kept
}

func both(a, b v1beta1.Rights) v1beta1.Rights {
	return v1beta1.Rights{Read: a.Read && b.Read, Write: a.Write && b.Write, Owner: a.Owner && b.Owner}
}

func either(a, b v1beta1.Rights) v1beta1.Rights {
	return v1beta1.Rights{Read: a.Read || b.Read, Write: a.Write || b.Write, Owner: a.Owner || b.Owner}
}

func without(a, b v1beta1.Rights) v1beta1.Rights {
	return v1beta1.Rights{Read: a.Read && !b.Read, Write: a.Write && !b.Write, Owner: a.Owner && !b.Owner}
}
