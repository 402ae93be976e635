package store

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// readWriteFiles is the spec of a key that can read and write the bucket "files".
const readWriteFiles = "bucketPermissions: [{bucketRef: {name: files}, read: true, write: true}]"

func TestABucketIsDeletedOnlyOnceItIsEmpty(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	bucket := owner.addBucket("files", "")
	s3Client := owner.s3Client(owner.addKey("writer", readWriteFiles))
	awaitBlocked := func(message string) {
		t.Helper()
		cluster.AwaitCondition(t, bucket, v1beta1.ConditionDeletionBlocked, "BucketNotEmpty", message)
		if bucket.Status.Phase != meta.PhaseDeleting {
			t.Errorf("the phase is %s, want %s", bucket.Status.Phase, meta.PhaseDeleting)
		}
	}

	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", []byte("a")))
	start := &s3.CreateMultipartUploadInput{Bucket: new("files"), Key: new("b")}
	upload := testenv.Must(s3Client.CreateMultipartUpload(t.Context(), start))(t)

	cluster.Remove(t, bucket)
	awaitBlocked("1 objects and 1 unfinished")

	testenv.Must(s3Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("files"), Key: new("a")}))(t)
	awaitBlocked("0 objects and 1 unfinished")

	abort := &s3.AbortMultipartUploadInput{Bucket: new("files"), Key: new("b"), UploadId: upload.UploadId}
	testenv.Must(s3Client.AbortMultipartUpload(t.Context(), abort))(t)
	cluster.AwaitGone(t, bucket)
	owner.expectCreated("ListBuckets", 0)
}

func TestARetainedBucketIsAdoptedOnlyByItsID(t *testing.T) {
	t.Parallel()
	const writerAccess = "keyPermissions: [{keyRef: {name: writer}, read: true, write: true}]"
	owner := newFixture(t).owner()
	key := owner.addKey("writer", "")

	first := owner.addBucket("files", "deletionPolicy: Retain, quotas: {maxObjects: 2}, "+writerAccess)
	cluster.AwaitReady(t, first)
	id := first.Status.BucketID
	s3Client := owner.s3Client(key)
	testenv.Check(t, s3Client.Put(t.Context(), "files", "a", []byte("kept")))
	deleteAndWait(t, first)

	// A new GarageBucket with the same name does not adopt the bucket, and the key keeps its permissions.
	sameName := owner.addBucket("files", "")
	cluster.AwaitReason(t, sameName, "AliasTaken", id)
	deleteAndWait(t, sameName)
	testenv.Check(t, s3Client.Put(t.Context(), "files", "b", nil))

	// The adopted bucket keeps its objects, its alias and its quota.
	adopted := owner.addBucket("other-name", "bucketId: '"+id+"', "+writerAccess)
	cluster.AwaitReady(t, adopted)
	if data := testenv.Must(s3Client.Read(t.Context(), "files", "a"))(t); string(data) != "kept" {
		t.Errorf("the object contains %q, want kept", data)
	}
	if adopted.Status.GlobalAlias != "files" {
		t.Errorf("the alias is %q, want files", adopted.Status.GlobalAlias)
	}
	owner.expectCreated("ListBuckets", 1)
	awaitObjectQuota(t, s3Client, "files")

	cluster.AwaitReason(t, owner.addBucket("second", "bucketId: '"+id+"'"), "BucketTaken", "other-name")
	cluster.AwaitReason(t, owner.addBucket("absent", fmt.Sprintf("bucketId: '%064d'", 7)), "BucketNotFound", "0007")
}

func TestQuotasAndTheAliasFollowTheSpec(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	bucket := owner.addBucket("files", "quotas: {maxSize: 2Ki}")
	s3Client := owner.s3Client(owner.addKey("writer", readWriteFiles))
	cluster.AwaitReady(t, bucket)
	expectError(t, s3Client.Put(t.Context(), "files", "big", make([]byte, 3000)), "quota")

	patchSpec(t, bucket, "quotas: null, globalAlias: renamed")
	cluster.AwaitReady(t, bucket)
	testenv.Check(t, s3Client.Put(t.Context(), "renamed", "big", make([]byte, 3072)))
	expectError(t, s3Client.Put(t.Context(), "files", "big", nil), "NoSuchBucket")
	testenv.Eventually(t, func() error {
		cluster.AwaitReady(t, bucket)
		if bucket.Status.Size != "3.0 KiB" {
			return fmt.Errorf("the size is %s, want 3.0 KiB", bucket.Status.Size)
		}
		return nil
	})

	// After an invalid change, the bucket is still readable under its previous alias.
	for _, step := range []struct{ spec, reason, message string }{
		{spec: "globalAlias: " + garage.Bucket, reason: "AdminAPIRefused", message: garage.Bucket},
		{spec: "globalAlias: 'A b&id=1'", reason: "AdminAPIRefused", message: "Invalid bucket name: A b&id=1"},
		{spec: "quotas: {maxSize: 500m}", reason: "InvalidSpec", message: "spec.quotas.maxSize is 500m"},
	} {
		patchSpec(t, bucket, step.spec)
		cluster.AwaitReason(t, bucket, step.reason, step.message)
		testenv.Must(s3Client.Read(t.Context(), "renamed", "big"))(t)
		patchSpec(t, bucket, "quotas: null")
	}
}

func TestABucketThatWasDeletedInGarageIsReportedAndNotRecreated(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).owner()
	bucket := owner.addBucket("files", "")
	cluster.AwaitReady(t, bucket)

	owner.callAdminAPI(garage.AdminToken, "DeleteBucket?id="+bucket.Status.BucketID, "{}", nil)
	cluster.AwaitReason(t, bucket, "BucketNotFound", bucket.Status.BucketID)
	deleteAndWait(t, bucket)
}

// awaitObjectQuota waits until a bucket refuses new objects. Garage counts objects in the background, so it may
// accept a few too many.
func awaitObjectQuota(t *testing.T, s3Client harness.S3, bucket string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		err := s3Client.Put(t.Context(), bucket, rand.Text(), nil)
		if answer := fmt.Sprint(err); !strings.Contains(answer, "quota") {
			return fmt.Errorf("got the error %s, want one about the quota", answer)
		}
		return nil
	})
}
