package store

import (
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestCOSIDeletesOnlyAnEmptyBucketWhosePolicyIsDelete(t *testing.T) {
	t.Parallel()
	team := newCOSITenant(t)
	foreign := team.add("Bucket", "", harness.Name(t),
		"driverName: other.example, deletionPolicy: Delete, bucketClaimRef: {namespace: a, name: b}")
	refused := team.claim("refused", "Delete", "websiteEnabled: 'true'")
	emptied, kept := team.claim("emptied", "Delete", ""), team.claim("kept", "Delete", "maxObjects: '1'")
	access := team.access("app", "emptied ReadWrite emptied", "kept ReadWrite kept")
	emptiedClient, keptClient := openCOSI(t, access, "emptied"), openCOSI(t, access, "kept")
	testenv.Check(t, errors.Join(emptiedClient.write(), keptClient.write()))
	awaitObjectQuota(t, keptClient.S3, keptClient.bucket)

	awaitCOSIError(t, refused, "not supported: websiteEnabled")
	deleteAndWait(t, refused)

	cluster.Remove(t, emptied)
	cluster.Remove(t, kept)
	awaitCOSIError(t, emptied, "BucketNotEmpty: The bucket holds 1 objects")
	awaitCOSIError(t, kept, "BucketNotEmpty")
	team.expectCreated("ListBuckets", 2)

	patchSpec(t, kept, "deletionPolicy: Retain")
	cluster.AwaitGone(t, kept)
	testenv.Must(emptiedClient.DeleteObject(t.Context(),
		&s3.DeleteObjectInput{Bucket: &emptiedClient.bucket, Key: new(cosiObjectKey)}))(t)
	cluster.AwaitGone(t, emptied)
	team.expectCreated("ListBuckets", 1)

	// The GarageBucket of an empty bucket is deleted by mistake. The new one asks to attach the same bucket.
	empty := team.claim("empty", "Delete", "")
	cluster.AwaitField(t, empty, "status.readyToUse", "true")
	cluster.Remove(t, childOf(empty))
	testenv.Eventually(t, func() error {
		child := childOf(empty)
		err := cluster.Get(t.Context(), client.ObjectKeyFromObject(child), child)
		if harness.Field(child, "spec.bucketId") != harness.Field(empty, "status.bucketID") {
			return errors.Join(errors.New("no GarageBucket attaches the bucket"), err)
		}
		return nil
	})
	team.expectCreated("ListBuckets", 2)

	live := team.controller.get("Bucket", "", foreign.GetName())
	if live.GetResourceVersion() != foreign.GetResourceVersion() {
		t.Errorf("another driver's Bucket was changed: %v", live)
	}
}
