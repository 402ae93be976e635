// Package grant authorizes references across namespaces, and reconciles GarageReferenceGrants.
package grant

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// Reference is a reference from a GarageBucket or a GarageKey to another object.
type Reference struct {
	From   v1beta1.GrantUser
	ToKind string
	To     client.ObjectKey
	// Unmanaged is true if the target is a bucket that has no GarageBucket. To then holds the namespace
	// of the bucket's cluster, and the bucket's ID.
	Unmanaged bool
}

// FromBucket returns the Reference for a ref in a GarageBucket's spec.
func FromBucket(bucket *v1beta1.GarageBucket, toKind string, ref v1beta1.Ref) Reference {
	return Reference{
		From:   v1beta1.GrantUser{Kind: v1beta1.KindBucket, Namespace: bucket.Namespace, Name: bucket.Name},
		ToKind: toKind,
		To:     ref.From(bucket.Namespace),
	}
}

// FromKey returns the Reference for a ref in a GarageKey's spec.
func FromKey(key *v1beta1.GarageKey, toKind string, ref v1beta1.Ref) Reference {
	return Reference{
		From:   v1beta1.GrantUser{Kind: v1beta1.KindKey, Namespace: key.Namespace, Name: key.Name},
		ToKind: toKind,
		To:     ref.From(key.Namespace),
	}
}

// KeyToCluster returns the Reference for a GarageKey's clusterRef.
func KeyToCluster(key *v1beta1.GarageKey) Reference {
	return FromKey(key, v1beta1.KindCluster, key.Spec.ClusterRef)
}

// CreateBucket returns the reference that must be allowed for a key to create buckets through S3. It is the one
// that a GarageBucket in the key's namespace would need.
func CreateBucket(key *v1beta1.GarageKey) Reference {
	reference := KeyToCluster(key)
	reference.From.Kind = v1beta1.KindBucket
	return reference
}

// toUnmanagedBucket returns the reference to a bucket ID in the cluster that toCluster refers to.
func toUnmanagedBucket(toCluster Reference, bucketID string) Reference {
	return Reference{
		From:      toCluster.From,
		ToKind:    v1beta1.KindBucket,
		To:        client.ObjectKey{Namespace: toCluster.To.Namespace, Name: bucketID},
		Unmanaged: true,
	}
}

// ownershipReferences returns the references that must be allowed for a GarageBucket to manage its bucket.
func ownershipReferences(bucket *v1beta1.GarageBucket) []Reference {
	toCluster := FromBucket(bucket, v1beta1.KindCluster, bucket.Spec.ClusterRef)
	if !bucket.Status.Attached {
		return []Reference{toCluster}
	}
	return []Reference{toCluster, toUnmanagedBucket(toCluster, bucket.Status.BucketID)}
}

// RequireSameNamespace returns an error if ref points to another namespace. It is for the fields that no
// grant can open to other namespaces.
func RequireSameNamespace(field, namespace string, ref v1beta1.Ref) *reasons.ConditionError {
	if ref.From(namespace).Namespace == namespace {
		return nil
	}
	return status.Failed(reasons.ReferenceNotGranted,
		"%s points to the namespace %s. It must point to this object's namespace, and no grant changes that.",
		field, ref.Namespace)
}

// ViaKey returns the status.access[].via value for an entry of a key's bucketPermissions.
func ViaKey(key *v1beta1.GarageKey, permission v1beta1.BucketPermission) string {
	switch {
	case permission.BucketRef != nil:
		return "bucketRef " + permission.BucketRef.From(key.Namespace).String()
	case permission.BucketID != "":
		return "bucketId " + permission.BucketID
	default:
		return "globalAlias " + permission.GlobalAlias
	}
}

// ViaAllBuckets is the status.access[].via value for a key's allBuckets.
const ViaAllBuckets = "allBuckets"

// ViaBucketPrefix is the prefix of every value that ViaBucket returns.
const ViaBucketPrefix = "keyPermissions of "

// ViaBucket returns the status.access[].via value for the entries of a bucket's keyPermissions.
func ViaBucket(bucket *v1beta1.GarageBucket) string {
	return ViaBucketPrefix + client.ObjectKeyFromObject(bucket).String()
}
