package key

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
)

// permissions shortens the name of the API type.
type permissions = v1beta1.Permissions

var noPermissions permissions

// request is an entry of a key's bucketPermissions or of a bucket's keyPermissions.
type request struct {
	v1beta1.Access
	// authorized is false if the bucket cannot be found or a grant is missing.
	authorized bool
}

// change updates a key's permissions on one bucket.
type change struct {
	bucketID string
	allow    permissions
	deny     permissions
}

// accessState is the input from which a key's permissions are planned.
type accessState struct {
	requests []request
	// recorded is the key's current status.access.
	recorded []v1beta1.Access
	// actual maps bucket IDs to the permissions that the key has in Garage.
	actual map[string]permissions
	// isManaged reports whether a bucket has a GarageBucket.
	isManaged func(bucketID string) bool
}

// plan returns the key's next status.access, and the changes that Garage needs to match it. A bucket that
// appears in neither the requests nor the recorded status is left unchanged.
func (s accessState) plan() ([]v1beta1.Access, []change) {
	next := s.nextAccess()

	desired := map[string]permissions{}
	for _, access := range s.recorded {
		desired[access.BucketID] = noPermissions
	}
	for _, access := range next {
		desired[access.BucketID] = union(desired[access.BucketID], access.Permissions)
	}

	var changes []change
	for _, id := range slices.Sorted(maps.Keys(desired)) {
		if desired[id] != s.actual[id] {
			changes = append(changes, change{
				bucketID: id,
				allow:    difference(desired[id], s.actual[id]),
				deny:     difference(s.actual[id], desired[id]),
			})
		}
	}
	return next, changes
}

func (s accessState) nextAccess() []v1beta1.Access {
	var next []v1beta1.Access
	for _, request := range s.requests {
		if request.authorized {
			next = append(next, request.Access)
		}
	}
	for _, old := range s.recorded {
		next = append(next, s.carryOver(old)...)
	}

	slices.SortStableFunc(next, func(a, b v1beta1.Access) int { return cmp.Compare(a.Via, b.Via) })
	return distinct(next)
}

// carryOver returns what remains of a recorded entry without an authorized request. Such an entry can
// only shrink: the key keeps permissions that it still has in Garage, but gains and regains none.
func (s accessState) carryOver(old v1beta1.Access) []v1beta1.Access {
	var kept []v1beta1.Access
	keepAtMost := func(limit permissions) {
		access := old
		access.Permissions = intersection(old.Permissions, intersection(limit, s.actual[old.BucketID]))
		if access.Permissions != noPermissions {
			kept = append(kept, access)
		}
	}

	// Removing a grant revokes nothing.
	for _, request := range s.requests {
		if !request.authorized && request.Via == old.Via {
			keepAtMost(request.Permissions)
		}
	}
	// A retained bucket keeps the keyPermissions of its deleted GarageBucket.
	if strings.HasPrefix(old.Via, grant.ViaBucketPrefix) && !s.isManaged(old.BucketID) {
		keepAtMost(old.Permissions)
	}
	return kept
}

func distinct(list []v1beta1.Access) []v1beta1.Access {
	var unique []v1beta1.Access
	for _, access := range list {
		if !slices.Contains(unique, access) {
			unique = append(unique, access)
		}
	}
	return unique
}

func intersection(a, b permissions) permissions {
	return permissions{Read: a.Read && b.Read, Write: a.Write && b.Write, Owner: a.Owner && b.Owner}
}

func union(a, b permissions) permissions {
	return permissions{Read: a.Read || b.Read, Write: a.Write || b.Write, Owner: a.Owner || b.Owner}
}

func difference(a, b permissions) permissions {
	return permissions{Read: a.Read && !b.Read, Write: a.Write && !b.Write, Owner: a.Owner && !b.Owner}
}
