package store

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// deleteClusterFirst deletes the GarageCluster and its admin token, as deleting their namespace would.
func (f *fixture) deleteClusterFirst() {
	cluster.Remove(f.T, newSecret(f.namespace, "admin", nil))
	cluster.Remove(f.T, f.garageCluster)
}

// applyClusterAgain creates the GarageCluster again, for the Garage with the given admin API.
func (f *fixture) applyClusterAgain(adminURL string) {
	f.Helper()
	cluster.AwaitGone(f.T, f.garageCluster)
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
