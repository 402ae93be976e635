package store

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

const notGranted = "ReferenceNotGranted"

// awaitUsers waits until a grant's status lists exactly the objects, each given as "Kind/name".
func awaitUsers(t *testing.T, grant *v1beta1.GarageReferenceGrant, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		cluster.AwaitReady(t, grant)
		var got []string
		for _, user := range grant.Status.InUseBy {
			got = append(got, user.Kind+"/"+user.Name)
		}
		if !slices.Equal(got, want) || grant.Status.UserCount != len(want) {
			return fmt.Errorf("the grant counts %d users and lists %q, want %q", grant.Status.UserCount, got, want)
		}
		return nil
	})
}

func TestAReferenceToAnotherNamespaceNeedsAGrant(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	owner := f.owner()
	guest := f.newGuest()
	owner.addBucket("files", "")
	key := guest.addKey("app", fmt.Sprintf(
		"bucketPermissions: [{bucketRef: {name: files, namespace: %s}, read: true, write: true}]", owner.namespace))
	bucket := guest.addBucket("own", "")
	cluster.AwaitReason(t, key, notGranted, "to {kind: GarageCluster, name: garage}")

	// The first grant is in the wrong namespace, and the second names the wrong cluster.
	fromGuestKeys := "from: [{kind: GarageKey, namespace: " + guest.namespace + "}]"
	guest.addGrant("self", fromGuestKeys)
	grant := owner.addGrant("keys", fromGuestKeys+", to: [{kind: GarageCluster, name: other}]")
	awaitUsers(t, grant)

	// The key needs a grant for the bucket as well as for the cluster.
	patchSpec(t, grant, "to: [{kind: GarageCluster}]")
	cluster.AwaitReason(t, key, notGranted, "to {kind: GarageBucket, name: files}")
	patchSpec(t, grant, "to: null")
	s3Client := f.s3Client(key)
	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", nil))
	awaitUsers(t, grant, "GarageKey/app")
	cluster.AwaitReason(t, bucket, notGranted, "from {kind: GarageBucket")

	// Deleting the grant does not revoke credentials that were already issued. Deleting the key does.
	cluster.Remove(t, grant)
	cluster.AwaitReason(t, key, notGranted, "")
	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", nil))
	deleteAndWait(t, key)
	expectError(t, s3Client.Put(t.Context(), "files", "a", nil), "403")
}

func TestANamespaceSelectorFollowsLabelsAndNeverCoversTokensOrNodes(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	owner := f.owner()
	guest := f.newGuest()
	selector := "namespaceSelector: {matchExpressions: [{key: team, operator: In, values: [" + guest.namespace + "]}]}"
	grant := owner.addGrant("teams", "from: [{kind: GarageBucket, "+selector+"}, {kind: GarageAdminToken, "+selector+"}]")
	key := owner.addKey("reader", "")
	bucket := guest.addBucket("files",
		"keyPermissions: [{keyRef: {name: reader, namespace: "+owner.namespace+"}, write: true}]")
	cluster.AwaitReason(t, bucket, notGranted, "GarageCluster")

	// The label grants the reference to the cluster. The reference to the key must be granted explicitly.
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: guest.namespace}}
	cluster.Edit(t, namespace, func() { namespace.Labels["team"] = guest.namespace })
	cluster.AwaitReason(t, bucket, notGranted, "to {kind: GarageKey, name: reader}")
	expectError(t, f.s3Client(key).Put(t.Context(), "files", "a", nil), "AccessDenied")
	patchSpec(t, grant, "to: [{kind: GarageCluster}, {kind: GarageKey}]")
	cluster.AwaitReady(t, bucket)
	testenv.Check(t, f.s3Client(key).Put(t.Context(), "files", "a", nil))

	cluster.AwaitReason(t, guest.addAdminToken("admin"), notGranted, "no grant changes that")
	cluster.AwaitReason(t, guest.addNode("node"), notGranted, "no grant changes that")
	awaitUsers(t, grant, "GarageBucket/files")

	cluster.Edit(t, namespace, func() { delete(namespace.Labels, "team") })
	cluster.AwaitReason(t, bucket, notGranted, "GarageCluster")
	awaitUsers(t, grant)

	patchSpec(t, grant, "from: [{kind: GarageKey, namespaceSelector: {matchExpressions: [{key: a, operator: Near}]}}]")
	cluster.AwaitReason(t, grant, "InvalidSpec", "Near")
}

func TestAnAliasOrABucketIDCannotBypassAGrant(t *testing.T) {
	t.Parallel()
	const fromAnywhere = "from: [{kind: GarageKey, namespaceSelector: {}}, {kind: GarageBucket, namespaceSelector: {}}]"
	f := newFixture(t)
	owner := f.owner()
	guest := f.newGuest()
	neighbor := f.newGuest()
	owner.addGrant("all", fromAnywhere)

	// A bucket that another guest manages needs a grant in that guest's namespace.
	neighborBucket := neighbor.addBucket("theirs", "")
	cluster.AwaitReady(t, neighborBucket)
	byAlias := guest.addKey("alias", "bucketPermissions: [{globalAlias: theirs, read: true}]")
	cluster.AwaitReason(t, byAlias, notGranted, neighbor.namespace)
	byID := guest.addKey("id", "bucketPermissions: [{bucketId: '"+neighborBucket.Status.BucketID+"', read: true}]")
	cluster.AwaitReason(t, byID, notGranted, neighbor.namespace)

	// A bucket that no GarageBucket manages needs a grant that names its ID.
	var unmanaged struct{ ID string }
	f.callAdminAPI(garage.AdminToken, "GetBucketInfo?globalAlias="+garage.Bucket, "", &unmanaged)
	key := guest.addKey("unmanaged", "bucketPermissions: [{globalAlias: "+garage.Bucket+", write: true}]")
	adopted := guest.addBucket("adopted", "deletionPolicy: Retain, bucketId: '"+unmanaged.ID+"'")
	cluster.AwaitReason(t, key, notGranted, unmanaged.ID)
	cluster.AwaitReason(t, adopted, notGranted, unmanaged.ID)

	grantByID := owner.addGrant("named", fromAnywhere+", to: [{kind: GarageBucket, name: '"+unmanaged.ID+"'}]")
	cluster.AwaitReady(t, adopted)
	testenv.Check(t, f.s3Client(key).Put(t.Context(), garage.Bucket, "a", nil))
	awaitUsers(t, grantByID, "GarageBucket/adopted")

	// The guest still needs that grant after it has adopted the bucket.
	patchSpec(t, adopted, "bucketId: null, globalAlias: "+garage.Bucket)
	cluster.Remove(t, grantByID)
	cluster.AwaitReason(t, adopted, notGranted, unmanaged.ID)
	byRef := guest.addKey("later", "bucketPermissions: [{bucketRef: {name: adopted}, read: true}]")
	cluster.AwaitReason(t, byRef, notGranted, unmanaged.ID)
}
