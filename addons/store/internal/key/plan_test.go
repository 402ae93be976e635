package key

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
)

func TestPlanConvergesOnTheRequestedPermissions(t *testing.T) {
	const (
		bucketID  = "b"
		viaKey    = "bucketRef ns/b"
		viaBucket = grant.ViaBucketPrefix + "ns/b"
	)
	var (
		read      = permissions{Read: true}
		write     = permissions{Write: true}
		readWrite = permissions{Read: true, Write: true}
	)
	access := func(via string, p permissions) v1beta1.Access {
		return v1beta1.Access{Via: via, BucketID: bucketID, Permissions: p}
	}
	authorized := func(via string, p permissions) request { return request{Access: access(via, p), authorized: true} }
	unauthorized := func(p permissions) request { return request{Access: access(viaKey, p)} }

	tests := []struct {
		name      string
		requests  []request
		recorded  []v1beta1.Access
		actual    permissions
		retained  bool
		wantAllow permissions
		wantDeny  permissions
	}{
		{
			name:      "requests from the key and the bucket add up",
			requests:  []request{authorized(viaKey, read), authorized(viaBucket, write)},
			wantAllow: readWrite,
		},
		{
			name:     "permissions that are in effect are not written again",
			requests: []request{authorized(viaKey, readWrite)},
			actual:   readWrite,
		},
		{
			name:     "a manual permission on a requested bucket is revoked",
			requests: []request{authorized(viaKey, read)},
			actual:   readWrite,
			wantDeny: write,
		},
		{
			name:   "a manual permission on another bucket is kept",
			actual: readWrite,
		},
		{
			name:     "a removed bucketPermissions entry is revoked",
			recorded: []v1beta1.Access{access(viaKey, readWrite)},
			actual:   readWrite,
			wantDeny: readWrite,
		},
		{
			name:     "a permission that a crash left pending is revoked",
			recorded: []v1beta1.Access{access(viaPending, noPermissions)},
			actual:   read,
			wantDeny: read,
		},
		{
			name:     "a missing grant revokes nothing",
			requests: []request{unauthorized(readWrite)},
			recorded: []v1beta1.Access{access(viaKey, readWrite)},
			actual:   readWrite,
		},
		{
			name:     "without a grant, permissions are not widened",
			requests: []request{unauthorized(readWrite)},
			recorded: []v1beta1.Access{access(viaKey, read)},
			actual:   read,
		},
		{
			name:     "without a grant, permissions are not restored",
			requests: []request{unauthorized(readWrite)},
			recorded: []v1beta1.Access{access(viaKey, readWrite)},
		},
		{
			name:     "without a grant, permissions can be narrowed",
			requests: []request{unauthorized(read)},
			recorded: []v1beta1.Access{access(viaKey, readWrite)},
			actual:   readWrite,
			wantDeny: write,
		},
		{
			name:     "a retained bucket keeps its keyPermissions",
			recorded: []v1beta1.Access{access(viaBucket, readWrite)},
			actual:   readWrite,
			retained: true,
		},
		{
			name:     "a removed keyPermissions entry is revoked",
			recorded: []v1beta1.Access{access(viaBucket, readWrite)},
			actual:   readWrite,
			wantDeny: readWrite,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			state := accessState{
				requests:  test.requests,
				recorded:  test.recorded,
				actual:    map[string]permissions{bucketID: test.actual},
				isManaged: func(string) bool { return !test.retained },
			}
			var want []change
			if test.wantAllow != noPermissions || test.wantDeny != noPermissions {
				want = []change{{bucketID: bucketID, allow: test.wantAllow, deny: test.wantDeny}}
			}

			first, changes := state.plan()
			if diff := cmp.Diff(want, changes, cmp.AllowUnexported(change{})); diff != "" {
				t.Errorf("changes (-want +got):\n%s", diff)
			}

			state.recorded = first
			state.actual[bucketID] = difference(union(test.actual, test.wantAllow), test.wantDeny)
			second, changes := state.plan()
			if len(changes) > 0 || !cmp.Equal(first, second) {
				t.Errorf("a second reconcile went from %v to %v, with the changes %v", first, second, changes)
			}
		})
	}
}
