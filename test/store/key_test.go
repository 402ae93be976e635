package store

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

func TestAKeyHasExactlyTheRequestedPermissions(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	bucket := owner.addBucket("files", "")
	key := owner.addKey("app",
		"bucketPermissions: [{bucketRef: {name: files}, read: true}, {globalAlias: "+garage.Bucket+", write: true}]")
	s3Client := owner.s3Client(key)
	expectError(t, s3Client.Put(t.Context(), "files", "a", nil), "AccessDenied")
	testenv.Check(t, s3Client.Put(t.Context(), garage.Bucket, "a", nil))

	// The permissions in the bucket's spec are added to the permissions in the key's spec.
	patchSpec(t, bucket, "keyPermissions: [{keyRef: {name: app}, write: true}]")
	cluster.AwaitReady(t, bucket)
	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", nil))
	testenv.Must(s3Client.Read(t.Context(), "files", "a"))(t)

	patchSpec(t, key, "bucketPermissions: null")
	cluster.AwaitReady(t, key)
	_, err := s3Client.Read(t.Context(), "files", "a")
	expectError(t, err, "AccessDenied")
	expectError(t, s3Client.Put(t.Context(), garage.Bucket, "a", nil), "AccessDenied")
	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", nil))

	patchSpec(t, key, "expiresAt: '2020-01-01T01:00:00.5+01:00'")
	cluster.AwaitReason(t, key, "KeyExpired", "")
	expectError(t, s3Client.Put(t.Context(), "files", "a", nil), "403")
	patchSpec(t, key, "expiresAt: null")
	testenv.Check(t, owner.s3Client(key).Put(t.Context(), "files", "a", nil))

	deleteAndWait(t, key)
	expectError(t, s3Client.Put(t.Context(), "files", "a", nil), "403")
}

func TestAKeysSecretIsRestoredAndFollowsItsTemplate(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	key := owner.addKey("app", "")
	cluster.AwaitReady(t, key)

	original := cluster.Secret(t, owner.namespace, "app")
	wantKeys := []string{"access-key-id", "endpoint", "host", "region", "scheme", "secret-access-key"}
	if diff := cmp.Diff(wantKeys, slices.Sorted(maps.Keys(original))); diff != "" {
		t.Errorf("unexpected keys in the Secret (-want +got):\n%s", diff)
	}
	if want := original["scheme"] + "://" + original["host"]; original["endpoint"] != want {
		t.Errorf("the endpoint is %s, want %s", original["endpoint"], want)
	}

	secret := deleteAndAwaitRestore(t, owner.namespace, "app")
	if diff := cmp.Diff(original, cluster.Secret(t, owner.namespace, "app")); diff != "" {
		t.Errorf("the restored Secret differs (-want +got):\n%s", diff)
	}

	patchSpec(t, key, "secretTemplate: {name: moved, secretAccessKeyKey: KEY, additionalData: {bucket: files}}")
	cluster.AwaitReady(t, key)
	cluster.AwaitGone(t, secret)
	want := maps.Clone(original)
	delete(want, "secret-access-key")
	want["KEY"] = original["secret-access-key"]
	want["bucket"] = "files"
	if diff := cmp.Diff(want, cluster.Secret(t, owner.namespace, "moved")); diff != "" {
		t.Errorf("unexpected templated Secret (-want +got):\n%s", diff)
	}

	patchSpec(t, key, "secretTemplate: {additionalData: {KEY: other}}")
	cluster.AwaitReason(t, key, "InvalidSpec", `two values under "KEY"`)

	// The fixture's Secret "admin" does not belong to a key, so the operator must not overwrite it.
	cluster.AwaitReason(t, owner.addKey("admin", ""), "NameTaken", "Secret admin")
	if unrelated := cluster.Secret(t, owner.namespace, "admin"); len(unrelated) != 1 {
		t.Errorf("the unrelated Secret was changed to %v", unrelated)
	}

	owner.callAdminAPI(garage.AdminToken, "DeleteKey?id="+key.Status.AccessKeyID, "{}", nil)
	cluster.AwaitReason(t, key, "KeyNotFound", key.Status.AccessKeyID)
}

func TestImportingAKeyRequiresItsSecretAndKeepsItsPermissions(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	importInline := func(secret string) string {
		return fmt.Sprintf("importKey: {accessKeyId: %s, secretAccessKey: '%s'}", garage.KeyID, secret)
	}

	wrongSecret := owner.addKey("wrong", importInline(strings.Repeat("a", 64)))
	cluster.AwaitReason(t, wrongSecret, "KeyTaken", "another secret")
	deleteAndWait(t, wrongSecret)

	credentials := map[string]string{"id": garage.KeyID + "\n", "secret-access-key": garage.KeySecret}
	cluster.Add(t, newSecret(owner.namespace, "old", credentials))
	imported := owner.addKey("imported", "importKey: {secretRef: {name: old}, accessKeyIdKey: id}")
	testenv.Check(t, owner.s3Client(imported).Put(t.Context(), garage.Bucket, "a", nil))

	duplicate := owner.addKey("twice", importInline(garage.KeySecret))
	cluster.AwaitReason(t, duplicate, "KeyTaken", "imported")

	fromOtherNamespace := owner.addKey("remote", "importKey: {secretRef: {name: old, namespace: default}}")
	cluster.AwaitReason(t, fromOtherNamespace, notGranted, "no grant changes that")

	awsFormat := owner.addKey("aws", "importKey: {accessKeyId: AKIA, secretAccessKey: hush}")
	cluster.AwaitReason(t, awsFormat, "AdminAPIRefused", "not a valid Garage key ID")
}

func TestImportingAKeyKeepsItsExpiryUntilTheSpecSetsOne(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	expectExpiry := func(want string) {
		t.Helper()
		var info struct{ Expiration string }
		owner.callAdminAPI(garage.AdminToken, "GetKeyInfo?id="+garage.KeyID, "", &info)
		if info.Expiration != want {
			t.Errorf("the key expires at %q, want %q", info.Expiration, want)
		}
	}
	owner.callAdminAPI(garage.AdminToken, "UpdateKey?id="+garage.KeyID, `{"expiration": "2098-01-01T00:00:00Z"}`, nil)

	key := owner.addKey("imported",
		fmt.Sprintf("importKey: {accessKeyId: %s, secretAccessKey: '%s'}", garage.KeyID, garage.KeySecret))
	cluster.AwaitReady(t, key)
	expectExpiry("2098-01-01T00:00:00Z")

	patchSpec(t, key, "expiresAt: '2099-01-01T00:00:00Z'")
	cluster.AwaitReady(t, key)
	expectExpiry("2099-01-01T00:00:00Z")

	patchSpec(t, key, "expiresAt: null")
	cluster.AwaitReady(t, key)
	expectExpiry("")

	owner.callAdminAPI(garage.AdminToken, "UpdateKey?id="+garage.KeyID, `{"expiration": "2098-01-01T00:00:00Z"}`, nil)
	patchSpec(t, key, "neverExpires: true")
	cluster.AwaitReady(t, key)
	expectExpiry("")
}

func TestAnAdminTokenWorksUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	token := owner.addAdminToken("tool")
	cluster.AwaitReady(t, token)

	secret := cluster.Secret(t, owner.namespace, "tool")
	if want := owner.garageCluster.Status.Endpoints.Admin; secret["admin-endpoint"] != want {
		t.Errorf("the admin endpoint is %s, want %s", secret["admin-endpoint"], want)
	}
	if code := owner.callAdminAPI(secret["admin-token"], "ListBuckets", "", nil); code != http.StatusOK {
		t.Errorf("a call with the token returned %d, want 200", code)
	}

	deleteAndWait(t, token)
	if code := owner.callAdminAPI(secret["admin-token"], "ListBuckets", "", nil); code != http.StatusForbidden {
		t.Errorf("a call with the deleted token returned %d, want 403", code)
	}
}

func TestAnExternalClusterIsDeletedOnlyAfterItsBucketsKeysAndTokens(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	bucket := owner.addBucket("files", "")
	key := owner.addKey("app", "")
	token := owner.addAdminToken("tool")
	cluster.AwaitReady(t, bucket, key, token)

	cluster.Remove(t, owner.garageCluster)
	cluster.AwaitReason(t, owner.garageCluster, "InUse", "GarageKey "+owner.namespace+"/app")
	cluster.AwaitCondition(t, owner.garageCluster, v1beta2.ConditionClusterHealthy, "Healthy", "")

	cluster.Remove(t, bucket)
	cluster.Remove(t, key)
	cluster.Remove(t, token)
	cluster.AwaitGone(t, owner.garageCluster)
	owner.expectCreated("ListBuckets", 0)
	owner.expectCreated("ListKeys", 0)
	owner.expectCreated("ListAdminTokens", 0)
}
