package grant

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
)

// defaultTargets apply to a grant that has no spec.to.
var defaultTargets = []v1beta1.GrantTo{{Kind: v1beta1.KindCluster}, {Kind: v1beta1.KindBucket}}

// Snapshot holds the objects that are needed to authorize a reference. They are shared with the
// manager's cache, and must not be modified.
type Snapshot struct {
	Grants     []v1beta1.GarageReferenceGrant
	Buckets    []v1beta1.GarageBucket
	Keys       []v1beta1.GarageKey
	Namespaces nsmatch.Namespaces
}

// Bucket returns the GarageBucket with the given name, or nil.
func (s Snapshot) Bucket(name client.ObjectKey) *v1beta1.GarageBucket {
	for i := range s.Buckets {
		if client.ObjectKeyFromObject(&s.Buckets[i]) == name {
			return &s.Buckets[i]
		}
	}
	return nil
}

// Key returns the GarageKey with the given name, or nil.
func (s Snapshot) Key(name client.ObjectKey) *v1beta1.GarageKey {
	for i := range s.Keys {
		if client.ObjectKeyFromObject(&s.Keys[i]) == name {
			return &s.Keys[i]
		}
	}
	return nil
}

// BucketOwner returns the GarageBucket that manages the bucket with the given ID, or nil.
func (s Snapshot) BucketOwner(cluster client.ObjectKey, bucketID string) *v1beta1.GarageBucket {
	for i := range s.Buckets {
		bucket := &s.Buckets[i]
		if bucket.Status.BucketID == bucketID && bucket.ClusterKey() == cluster {
			return bucket
		}
	}
	return nil
}

// ToBucketID returns the reference to a bucket ID in the cluster that toCluster refers to. If a GarageBucket
// manages the bucket, the reference points to that object. An ID or an alias therefore needs the same grant
// as a bucketRef.
func (s Snapshot) ToBucketID(toCluster Reference, bucketID string) Reference {
	owner := s.BucketOwner(toCluster.To, bucketID)
	if owner == nil {
		return toUnmanagedBucket(toCluster, bucketID)
	}
	return Reference{From: toCluster.From, ToKind: v1beta1.KindBucket, To: client.ObjectKeyFromObject(owner)}
}

// Allows reports whether a reference stays in its namespace or is covered by a grant.
func (s Snapshot) Allows(r Reference) bool {
	return r.From.Namespace == r.To.Namespace || len(s.grantsFor(r)) > 0
}

// AllowsOwnership reports whether a GarageBucket is allowed to manage its bucket.
func (s Snapshot) AllowsOwnership(bucket *v1beta1.GarageBucket) bool {
	return s.AuthorizeOwnership(bucket) == nil
}

// Authorize returns nil if a reference is allowed. Otherwise its error describes the missing grant.
func (s Snapshot) Authorize(r Reference) error {
	if s.Allows(r) {
		return nil
	}
	return status.Failed(reasons.ReferenceNotGranted,
		"The namespace %s needs a GarageReferenceGrant from {kind: %s, namespace: %s} to {kind: %s, name: %s}.",
		r.To.Namespace, r.From.Kind, r.From.Namespace, r.ToKind, r.To.Name)
}

// AuthorizeOwnership returns nil if a GarageBucket is allowed to manage its bucket.
func (s Snapshot) AuthorizeOwnership(bucket *v1beta1.GarageBucket) error {
	for _, reference := range ownershipReferences(bucket) {
		if err := s.Authorize(reference); err != nil {
			return err
		}
	}
	return nil
}

// AuthorizeBucketID returns nil if a key may ask for permissions on the bucket with the given ID.
func (s Snapshot) AuthorizeBucketID(key *v1beta1.GarageKey, bucketID string) error {
	if err := s.Authorize(s.ToBucketID(KeyToCluster(key), bucketID)); err != nil {
		return err
	}
	if owner := s.BucketOwner(key.ClusterKey(), bucketID); owner != nil {
		return s.AuthorizeOwnership(owner)
	}
	return nil
}

// AllBucketsCovers reports whether a key's allBuckets extends to a bucket. A key in the cluster's namespace needs
// no grant, because whoever can read its Secret can read the cluster's admin token too.
func (s Snapshot) AllBucketsCovers(key *v1beta1.GarageKey, bucketID string) bool {
	return key.ClusterKey().Namespace == key.Namespace || s.AuthorizeBucketID(key, bucketID) == nil
}

// grantsFor returns the grants that allow a reference. A reference within one namespace uses no grant.
func (s Snapshot) grantsFor(r Reference) []*v1beta1.GarageReferenceGrant {
	if r.From.Namespace == r.To.Namespace {
		return nil
	}

	// Like an unmanaged bucket, the bucket of a BucketClaim has to be named.
	r.Unmanaged = r.Unmanaged || s.targetsCOSIBucket(r)
	var grants []*v1beta1.GarageReferenceGrant
	for i := range s.Grants {
		grant := &s.Grants[i]
		// A grant with unknown fields allows nothing, because those fields may have been meant to narrow it.
		inEffect := grant.DeletionTimestamp == nil && grant.Spec.Problem == ""
		if inEffect && coversTarget(grant, r) && s.coversSource(grant, r) {
			grants = append(grants, grant)
		}
	}
	return grants
}

func (s Snapshot) coversSource(grant *v1beta1.GarageReferenceGrant, r Reference) bool {
	return slices.ContainsFunc(grant.Spec.From, func(from v1beta1.GrantFrom) bool {
		return from.Kind == r.From.Kind && s.Namespaces.Match(r.From.Namespace, from.Namespace, from.NamespaceSelector)
	})
}

func coversTarget(grant *v1beta1.GarageReferenceGrant, r Reference) bool {
	if grant.Namespace != r.To.Namespace {
		return false
	}

	targets := grant.Spec.To
	if len(targets) == 0 {
		targets = defaultTargets
	}
	return slices.ContainsFunc(targets, func(to v1beta1.GrantTo) bool {
		// An unmanaged bucket may hold data that another tenant retained, so a grant has to name it.
		matchesAnyName := to.Name == "" && !r.Unmanaged
		return to.Kind == r.ToKind && (to.Name == r.To.Name || matchesAnyName)
	})
}
