package store

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

const readWrite = "bucketPermissions: [{bucketRef: {name: files}, read: true, write: true}]"

func TestABucketThatIsNotEmptyBlocksItsDeletion(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	bucket, store := s.bucket("files", ""), s.s3(s.key("writer", readWrite))
	testenv.Check(t, store.Put(t.Context(), "files", "a", []byte("a")))
	upload := testenv.Must(store.CreateMultipartUpload(t.Context(), &s3.CreateMultipartUploadInput{Bucket: new("files"), Key: new("b")}))(t)
	blocked := func(part string) {
		t.Helper()
		cluster.AwaitCondition(t, bucket, v1beta1.ConditionDeletionBlocked, "BucketNotEmpty", part)
		if bucket.Status.Phase != meta.PhaseDeleting {
			t.Errorf("the phase is %s", bucket.Status.Phase)
		}
	}
	cluster.Remove(t, bucket)
	blocked("1 objects and 1 unfinished")
	testenv.Must(store.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("files"), Key: new("a")}))(t)
	blocked("0 objects and 1 unfinished")
	testenv.Must(store.AbortMultipartUpload(t.Context(), &s3.AbortMultipartUploadInput{Bucket: new("files"), Key: new("b"), UploadId: upload.UploadId}))(t)
	cluster.AwaitGone(t, bucket)
	if count := s.count("ListBuckets"); count != 0 {
		t.Errorf("%d buckets are left", count)
	}
}

func TestARetainedBucketIsAttachedOnlyByItsID(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	key := s.key("writer", "")
	first := s.bucket("files", "deletionPolicy: Retain, quotas: {maxObjects: 2}, keyPermissions: [{keyRef: {name: writer}, read: true, write: true}]")
	cluster.AwaitReady(t, first)
	store, id := s.s3(key), first.Status.BucketID
	testenv.Check(t, store.Put(t.Context(), "files", "a", []byte("kept")))
	cluster.Remove(t, first)
	cluster.AwaitGone(t, first)

	namesake := s.bucket("files", "")
	cluster.AwaitReason(t, namesake, "AliasTaken", id)
	cluster.Remove(t, namesake)
	cluster.AwaitGone(t, namesake)
	testenv.Check(t, store.Put(t.Context(), "files", "b", nil)) // its rights have stayed

	again := s.bucket("other-name", "bucketId: '"+id+"', keyPermissions: [{keyRef: {name: writer}, read: true, write: true}]")
	cluster.AwaitReady(t, again)
	if data := testenv.Must(store.Read(t.Context(), "files", "a"))(t); string(data) != "kept" || again.Status.GlobalAlias != "files" || s.count("ListBuckets") != 1 {
		t.Errorf("read %q from %+v", data, again.Status)
	}
	refused(t, store.Put(t.Context(), "files", "c", nil), "quota")
	cluster.AwaitReason(t, s.bucket("second", "bucketId: '"+id+"'"), "BucketTaken", "other-name")
	cluster.AwaitReason(t, s.bucket("absent", fmt.Sprintf("bucketId: '%064d'", 7)), "BucketNotFound", "0007")
}

func TestQuotasAndTheAliasFollowTheSpec(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	bucket, store := s.bucket("files", "quotas: {maxSize: 2Ki}"), s.s3(s.key("writer", readWrite))
	cluster.AwaitReady(t, bucket)
	refused(t, store.Put(t.Context(), "files", "big", make([]byte, 3000)), "quota")

	testenv.Check(t, cluster.Merge(t, bucket, "quotas: null, globalAlias: renamed"))
	cluster.AwaitReady(t, bucket)
	testenv.Check(t, store.Put(t.Context(), "renamed", "big", make([]byte, 3072)))
	refused(t, store.Put(t.Context(), "files", "big", nil), "NoSuchBucket")
	testenv.Eventually(t, func() error {
		if cluster.AwaitReady(t, bucket); bucket.Status.Size != "3.0 KiB" {
			return fmt.Errorf("the size is %s", bucket.Status.Size)
		}
		return nil
	})

	for spec, want := range map[string][2]string{
		"globalAlias: " + garage.Bucket: {"AdminAPIRefused", garage.Bucket},
		"globalAlias: 'A b&id=1'":       {"AdminAPIRefused", "Invalid bucket name: A b&id=1"},
		"quotas: {maxSize: 500m}":       {"InvalidSpec", "spec.quotas.maxSize is 500m"},
	} {
		testenv.Check(t, cluster.Merge(t, bucket, spec))
		cluster.AwaitReason(t, bucket, want[0], want[1])
		testenv.Must(store.Read(t.Context(), "renamed", "big"))(t)
		testenv.Check(t, cluster.Merge(t, bucket, "quotas: null"))
	}
}

func TestABucketThatHasGoneIsNotQuietlyReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	bucket := s.bucket("files", "")
	cluster.AwaitReady(t, bucket)
	s.ask(garage.AdminToken, "DeleteBucket?id="+bucket.Status.BucketID, "{}", nil)
	cluster.AwaitReason(t, bucket, "BucketNotFound", bucket.Status.BucketID)
	cluster.Remove(t, bucket)
	cluster.AwaitGone(t, bucket)
}
