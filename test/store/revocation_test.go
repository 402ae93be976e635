package store

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// deleteClusterFirst deletes the GarageCluster and its admin token, as deleting their namespace would. It waits until
// the operator has seen that, because a reconcile that still holds the token would revoke credentials at once.
func (f *fixture) deleteClusterFirst() {
	f.Helper()
	cluster.Remove(f.T, newSecret(f.namespace, "admin", nil))
	cluster.Remove(f.T, f.garageCluster)
	cluster.AwaitReason(f.T, f.garageCluster, "InUse", "")
}

// applyClusterAgain creates the GarageCluster again, for the Garage with the given admin API.
func (f *fixture) applyClusterAgain(adminURL string) {
	f.Helper()
	cluster.AwaitGone(f.T, f.garageCluster)
	f.connect(adminURL)
}

func (f *fixture) connect(adminURL string) {
	f.Helper()
	cluster.Add(f.T, newSecret(f.namespace, "admin", map[string]string{"admin-token": garage.AdminToken}))
	f.garageCluster = addGarageCluster(f.T, f.namespace, "garage",
		"connectTo: {adminApiEndpoint: '"+adminURL+"', adminTokenSecretRef: {name: admin}}")
	cluster.AwaitReady(f.T, f.garageCluster)
}

// The end-to-end tests cover a cluster that the operator runs.
func TestCredentialsThatAreDeletedAfterTheirClusterAreRevokedWhenItReturns(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	key := owner.addKey("app", "bucketPermissions: [{globalAlias: "+garage.Bucket+", write: true}]")
	token := owner.addAdminToken("tool")
	s3Client := owner.s3Client(key)
	cluster.AwaitReady(t, token)
	secretToken := cluster.Secret(t, owner.namespace, "tool")["admin-token"]

	// This one is also deleted in Garage, which must not hold up the others.
	gone := owner.addAdminToken("gone")
	cluster.AwaitReady(t, gone)

	owner.deleteClusterFirst()
	cluster.AwaitReason(t, gone, "ClusterNotFound", "")
	owner.callAdminAPI(garage.AdminToken, "DeleteAdminToken?id="+gone.Status.TokenID, "{}", nil)
	deleteAndWait(t, gone)
	deleteAndWait(t, key)
	deleteAndWait(t, token)
	owner.applyClusterAgain(owner.adminURL)

	expectError(t, s3Client.Put(t.Context(), garage.Bucket, "a", nil), "403")
	if code := owner.callAdminAPI(secretToken, "ListBuckets", "", nil); code != http.StatusForbidden {
		t.Errorf("a call with the deleted token returned %d, want 403", code)
	}
	owner.expectCreated("ListKeys", 0)
	cluster.AwaitGone(t,
		harness.Named("v1", "ConfigMap", harness.ReleaseNamespace, "stocktake-store-revoke."+owner.namespace+".garage"))
}

func TestAPendingRevocationSparesTheSameKeyInANewGarage(t *testing.T) {
	t.Parallel()
	const id = "GKaaaaaaaaaaaaaaaaaaaaaaaa"
	spec := fmt.Sprintf("importKey: {accessKeyId: %s, secretAccessKey: '%s'}", id, garage.KeySecret)
	owner := newFixture(t).owner()
	key := owner.addKey("app", spec)
	cluster.AwaitReady(t, key)
	owner.deleteClusterFirst()
	cluster.AwaitReason(t, key, "ClusterNotFound", "")
	deleteAndWait(t, key)

	// If the key were imported before the revocation, it would be lost for good.
	key = owner.addKey("again", spec)
	empty := newFixture(t)
	owner.applyClusterAgain(empty.adminURL)
	cluster.AwaitReady(t, key)
	empty.expectCreated("ListKeys", 1)
}

// importFixtureKey imports the key that the fixture's Garage starts with. That key can write to garage.Bucket.
const importFixtureKey = "importKey: {accessKeyId: " + garage.KeyID + ", secretAccessKey: '" + garage.KeySecret + "'}"

// queueFixtureKey leaves the revocation of the fixture's key pending, and returns a client that uses the key.
func (t tenant) queueFixtureKey() harness.S3 {
	t.Helper()
	key := t.addKey("app", importFixtureKey+", permissions: {createBucket: true}")
	s3Client := t.s3Client(key)
	t.deleteClusterFirst()
	cluster.AwaitReason(t.T, key, "ClusterNotFound", "")
	deleteAndWait(t.T, key)
	return s3Client
}

func TestAPendingRevocationSparesAKeyThatAnotherClusterOfTheSameGarageImported(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	s3Client := owner.queueFixtureKey()

	second := &fixture{T: t, namespace: cluster.Namespace(t)}
	second.connect(owner.adminURL)
	second.owner().addBucket("files", "")
	cluster.AwaitReady(t, second.owner().addKey("heir", importFixtureKey+", "+readWriteFiles))

	owner.applyClusterAgain(owner.adminURL)
	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", nil))
	expectError(t, s3Client.Put(t.Context(), garage.Bucket, "a", nil), "AccessDenied")

	// Deleting a second object for the key would delete the key of the first.
	cluster.AwaitReason(t, owner.addKey("twice", importFixtureKey), "KeyTaken", second.namespace+"/heir")
}

func TestACopyOfAKeyInAnotherGarageDoesNotStopItsRevocation(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	s3Client := owner.queueFixtureKey()
	cluster.AwaitReady(t, newFixture(t).owner().addKey("copy", importFixtureKey))

	// Nor does an import that knows only the ID.
	guess := owner.addKey("guess", "importKey: {accessKeyId: "+garage.KeyID+", secretAccessKey: guess}")
	cluster.AwaitReason(t, guess, "ClusterNotFound", "")
	owner.applyClusterAgain(owner.adminURL)
	expectError(t, s3Client.Put(t.Context(), garage.Bucket, "a", nil), "No such key")
}

func TestAnImportedKeyCanBeAppliedAgainUntilGarageHasDeletedIt(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	s3Client := owner.queueFixtureKey()

	owner.addBucket("files", "")
	key := owner.addKey("again", importFixtureKey+", "+readWriteFiles)
	cluster.AwaitReason(t, key, "ClusterNotFound", "")
	owner.applyClusterAgain(owner.adminURL)
	cluster.AwaitReady(t, key)

	// The key has the permissions of the new object only.
	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", nil))
	expectError(t, s3Client.Put(t.Context(), garage.Bucket, "a", nil), "AccessDenied")
	expectError(t, createBucket(t, s3Client, "more"), "AccessDenied")

	deleteAndWait(t, key)
	cluster.AwaitReason(t, owner.addKey("late", importFixtureKey), "KeyRevoked", "Put a new ID and secret")
}
