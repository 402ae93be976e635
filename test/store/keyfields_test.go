package store

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func createBucket(t *testing.T, s3Client harness.S3, name string) error {
	_, err := s3Client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
	return err
}

func awaitWritable(t *testing.T, s3Client harness.S3, bucket string) {
	t.Helper()
	testenv.Eventually(t, func() error { return s3Client.Put(t.Context(), bucket, "a", nil) })
}

func TestAllBucketsCoversLaterBucketsAndNeverBypassesAGrant(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	owner, guest, neighbor := f.owner(), f.newGuest(), f.newGuest()
	owner.addGrant("tenants", "to: [{kind: GarageCluster}], "+
		"from: [{kind: GarageKey, namespaceSelector: {}}, {kind: GarageBucket, namespaceSelector: {}}]")
	backup := owner.addKey("backup", "allBuckets: {read: true, write: true}")
	backupS3 := f.s3Client(backup)
	guestKey := guest.addKey("app", "allBuckets: {write: true}")
	guestS3 := f.s3Client(guestKey)

	cluster.AwaitReady(t, owner.addBucket("files", ""), neighbor.addBucket("theirs", ""))
	f.callAdminAPI(garage.AdminToken, "CreateBucket", `{"globalAlias": "by-hand"}`, nil)
	guest.addBucket("own", "")
	awaitWritable(t, guestS3, "own")
	for _, bucket := range []string{garage.Bucket, "by-hand", "files", "theirs"} {
		awaitWritable(t, backupS3, bucket)
		expectError(t, guestS3.Put(t.Context(), bucket, "a", nil), "AccessDenied")
	}

	grant := neighbor.addGrant("share", "from: [{kind: GarageKey, namespace: "+guest.namespace+"}]")
	awaitWritable(t, guestS3, "theirs")
	awaitUsers(t, grant, "GarageKey/app")
	cluster.Remove(t, grant)
	testenv.Eventually(t, func() error {
		if guestS3.Put(t.Context(), "theirs", "a", nil) == nil {
			return fmt.Errorf("the key still writes after the grant %s is gone", grant.Name)
		}
		return nil
	})

	patchSpec(t, backup, "allBuckets: null, "+readWriteFiles)
	cluster.AwaitReady(t, backup)
	testenv.Check(t, backupS3.Put(t.Context(), "files", "a", nil))
	expectError(t, backupS3.Put(t.Context(), "by-hand", "a", nil), "AccessDenied")
}

func TestAKeysNameAndPermissionToCreateBucketsFollowTheSpec(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	guest := f.newGuest()
	from := func(kind string) string { return "from: [{kind: " + kind + ", namespace: " + guest.namespace + "}]" }
	f.owner().addGrant("keys", from("GarageKey"))
	key := guest.addKey("app", "name: My key")
	s3Client := f.s3Client(key)
	expectName := func(want string) {
		t.Helper()
		var info struct{ Name string }
		f.callAdminAPI(garage.AdminToken, "GetKeyInfo?id="+key.Status.AccessKeyID, "", &info)
		if info.Name != want {
			t.Errorf("the key is named %q, want %q", info.Name, want)
		}
	}
	expectName("My key")

	patchSpec(t, key, "permissions: {createBucket: true}")
	cluster.AwaitReason(t, key, notGranted, "from {kind: GarageBucket")
	expectError(t, createBucket(t, s3Client, "first"), "AccessDenied")
	grant := f.owner().addGrant("buckets", from("GarageBucket"))
	cluster.AwaitReady(t, key)
	awaitUsers(t, grant, "GarageKey/app")
	testenv.Check(t, createBucket(t, s3Client, "first"))

	patchSpec(t, key, "permissions: null, name: null")
	cluster.AwaitReady(t, key)
	expectName(guest.namespace + "/app")
	expectError(t, createBucket(t, s3Client, "second"), "AccessDenied")
	testenv.Check(t, s3Client.Put(t.Context(), "first", "a", nil))
}

func TestASecretHoldsWhatItsTemplateIncludes(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	owner.addBucket("files", "globalAlias: photos")
	key := owner.addKey("app", readWriteFiles)
	cluster.AwaitReady(t, key)
	plain := cluster.Secret(t, owner.namespace, "app")
	id, secretKey := plain["access-key-id"], plain["secret-access-key"]

	patchSpec(t, key, "secretTemplate: {hostKey: H, schemeKey: S, regionKey: R, labels: {a: b}, "+
		"includeBucketName: true, bucketNameKey: B, "+
		"includeCredentialsFile: true, credentialsFileKey: F, credentialsFileProfile: ci}")
	s3Client := harness.NewS3(plain, "")
	cluster.AwaitReady(t, key)
	got := cluster.Secret(t, owner.namespace, "app")
	want := map[string]string{
		"access-key-id": id, "secret-access-key": secretKey, "endpoint": plain["endpoint"],
		"H": plain["host"], "S": "http", "R": garage.Region, "B": "photos",
		"F": "[ci]\naws_access_key_id = " + id + "\naws_secret_access_key = " + secretKey + "\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("unexpected Secret (-want +got):\n%s", diff)
	}
	testenv.Check(t, s3Client.Put(t.Context(), got["B"], "a", nil))

	secret := newSecret(owner.namespace, "app", nil)
	cluster.Edit(t, secret, func() { secret.Labels["theirs"] = "kept" })
	patchSpec(t, key, "secretTemplate: {includeEndpoint: false, includeRegion: false, includeBucketName: null, "+
		"includeCredentialsFile: null, labels: {a: null, c: d}}")
	cluster.AwaitReady(t, key)
	secret = newSecret(owner.namespace, "app", nil)
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
	wantLabels := map[string]string{"app.kubernetes.io/managed-by": "stocktake-store", "theirs": "kept", "c": "d"}
	if diff := cmp.Diff(wantLabels, secret.Labels); diff != "" || len(secret.Data) != 2 {
		t.Errorf("the Secret has %d values, want 2. Its labels (-want +got):\n%s", len(secret.Data), diff)
	}

	for spec, message := range map[string]string{
		"secretTemplate: {includeBucketName: true}":                   "exactly one entry",
		"secretTemplate: {labels: {garage.rajsingh.info/cluster: a}}": "the operator's",
		"neverExpires: true, expiresAt: '2099-01-01T00:00:00Z'":       "both set",
	} {
		cluster.AwaitReason(t, owner.addKey(harness.Name(t), spec), "InvalidSpec", message)
	}

	token := owner.addAdminToken("tool")
	patchSpec(t, token, "neverExpires: true, secretTemplate: {includeEndpoint: false}")
	cluster.AwaitReady(t, token)
	got = cluster.Secret(t, owner.namespace, "tool")
	if code := owner.callAdminAPI(got["admin-token"], "ListBuckets", "", nil); code != http.StatusOK || len(got) != 1 {
		t.Errorf("the token got the status %d from a Secret with %d values, want 200 and 1", code, len(got))
	}
	patchSpec(t, token, "neverExpires: false")
	cluster.AwaitReason(t, token, "InvalidSpec", "spec.neverExpires")
}
