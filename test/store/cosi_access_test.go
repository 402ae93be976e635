package store

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestCOSIGivesEachClaimItsModeAndItsOwnSecret(t *testing.T) {
	t.Parallel()
	team := newCOSITenant(t)
	input := team.claim("input", "Delete", "")
	team.claim("output", "Delete", "")
	writer := team.access("writer", "input ReadWrite writer")
	job := team.access("job", "input ReadOnly job-input", "output WriteOnly job-output")

	testenv.Check(t, openCOSI(t, writer, "writer").write())
	readOnly, writeOnly := openCOSI(t, job, "job-input"), openCOSI(t, job, "job-output")
	testenv.Check(t, readOnly.read())
	expectError(t, readOnly.write(), "403")
	testenv.Check(t, writeOnly.write())
	expectError(t, writeOnly.read(), "403")
	cluster.AwaitField(t, job, "spec.serviceAccountName", "app")

	credentials := cluster.Secret(t, team.namespace, "job-output")
	want := map[string]string{
		"COSI_PROTOCOL":             "S3",
		"COSI_S3_ENDPOINT":          team.garageCluster.Spec.ConnectTo.S3Endpoint,
		"COSI_S3_BUCKET_ID":         input.GetName(),
		"COSI_S3_REGION":            garage.Region,
		"COSI_S3_ADDRESSING_STYLE":  "path",
		"COSI_S3_ACCESS_KEY_ID":     credentials["COSI_S3_ACCESS_KEY_ID"],
		"COSI_S3_ACCESS_SECRET_KEY": credentials["COSI_S3_ACCESS_SECRET_KEY"],
	}
	deleteAndAwaitRestore(t, team.namespace, "job-input")
	if diff := cmp.Diff(want, cluster.Secret(t, team.namespace, "job-input")); diff != "" {
		t.Errorf("the restored Secret differs: %s", diff)
	}

	theirs := map[string]string{"password": "theirs"}
	cluster.Add(t, newSecret(team.namespace, "taken", theirs))
	late := team.access("late", "input ReadWrite taken")
	awaitCOSIError(t, late, "NameTaken: The Secret taken exists")
	cluster.Remove(t, late)
	team.controller.release(late)
	if diff := cmp.Diff(theirs, cluster.Secret(t, team.namespace, "taken")); diff != "" {
		t.Errorf("somebody else's Secret was changed: %s", diff)
	}

	// Deleting the GarageKey replaces the credentials. The rig has no garbage collector for the key's Secret.
	key := childOf(job)
	cluster.Remove(t, key)
	readOnly.awaitRefusal()
	cluster.Remove(t, newSecret(key.GetNamespace(), key.GetName(), nil))
	testenv.Eventually(t, func() error { return openCOSI(t, job, "job-input").read() })
}

func TestCOSIKeepsATenantOutOfAnothersBucket(t *testing.T) {
	t.Parallel()
	first := newCOSITenant(t)
	second := first.neighbour()
	bucket := first.claim("data", "Retain", "")
	second.claim("data", "Retain", "")
	firstAccess, secondAccess := first.access("app", "data ReadWrite app"), second.access("app", "data ReadWrite app")
	firstClient, secondClient := openCOSI(t, firstAccess, "app"), openCOSI(t, secondAccess, "app")
	testenv.Check(t, firstClient.write())
	secondClient.bucket = firstClient.bucket
	expectError(t, secondClient.read(), "403")

	// The stand-in binds this claim although the Bucket names another.
	second.add("BucketClaim", second.namespace, "theirs", "existingBucketName: "+bucket.GetName())
	awaitCOSIError(t, second.access("theirs", "theirs ReadOnly theirs"), "does not belong to the BucketClaim theirs")
	first.expectCreated("ListKeys", 2)

	// A grant for every GarageBucket in the release namespace does not cover those of the driver.
	fromSecond := "from: [{kind: GarageKey, namespace: " + second.namespace + "}]"
	first.owner().addGrant("second", fromSecond)
	tenant{fixture: first.fixture, namespace: harness.ReleaseNamespace}.addGrant(second.namespace, fromSecond)
	key := second.addKey("direct", "bucketPermissions: [{globalAlias: "+firstClient.bucket+", read: true}]")
	cluster.AwaitReason(t, key, "ReferenceNotGranted", "name: "+childOf(bucket).GetName())

	// A retained bucket is taken from its first tenant, so that an administrator can give it to the second.
	id := harness.Field(first.controller.get("Bucket", "", bucket.GetName()), "status.bucketID")
	deleteAndWait(t, bucket)
	firstClient.awaitRefusal()
	awaitCOSIError(t, firstAccess, "BucketNotFound")

	awaitCOSIError(t, second.claimExisting("inherited", id), "ReferenceNotGranted")
	first.owner().addGrant("inherited", fromTheDriver+", to: [{kind: GarageBucket, name: '"+id+"'}]")
	testenv.Check(t, openCOSI(t, second.access("heir", "inherited ReadOnly heir"), "heir").read())
	expectError(t, firstClient.read(), "403")
}

// This test restarts the operator.
func TestCOSIRevokesAKeyBeforeItsAccessIsReleased(t *testing.T) {
	team := newCOSITenant(t)
	bucket := team.claim("data", "Retain", "")
	deleted, forced := team.access("deleted", "data ReadWrite deleted"), team.access("forced", "data ReadWrite forced")
	deletedClient, forcedClient := openCOSI(t, deleted, "deleted"), openCOSI(t, forced, "forced")
	testenv.Check(t, deletedClient.write())
	setAdminToken := func(token string) {
		secret := newSecret(team.fixture.namespace, "admin", nil)
		cluster.Edit(t, secret, func() { secret.Data["admin-token"] = []byte(token) })
	}

	testenv.Check(t, cluster.Services["store"].Stop())
	unseen := team.access("unseen", "data ReadWrite unseen")
	for _, access := range []cosiObject{deleted, forced, unseen} {
		cluster.Remove(t, access)
	}
	removeFinalizers(t, forced)
	setAdminToken("wrong")
	testenv.Check(t, cluster.Services["store"].Start())

	team.controller.release(unseen)
	awaitCOSIError(t, deleted, "AdminAPIRefused")
	testenv.Check(t, deletedClient.read())
	if isHandedBack(deleted) || len(deleted.GetFinalizers()) != 2 {
		t.Errorf("the access was released while its key works: %v", deleted.Object["metadata"])
	}

	setAdminToken(garage.AdminToken)
	team.controller.release(deleted)
	expectError(t, deletedClient.read(), "403")
	forcedClient.awaitRefusal()

	// The next test may expect an idle operator.
	cluster.AwaitGone(t, childOf(forced))
	deleteAndWait(t, bucket)
}
