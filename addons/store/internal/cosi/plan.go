package cosi

import (
	"cmp"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	cosiapi "github.com/stocktake-k8s/stocktake/addons/store/api/cosi"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// maxClaims is the limit of a GarageKey's bucketPermissions.
const maxClaims = 100

var garageBucketID = regexp.MustCompile(`^[0-9a-f]{64}$`)

var accessModes = map[string]v1beta1.Permissions{
	"ReadWrite": {Read: true, Write: true},
	"ReadOnly":  {Read: true},
	"WriteOnly": {Write: true},
}

// garageBucketSpec returns the spec of a Bucket's GarageBucket. Its policy is Retain until the Bucket is deleted, so
// that deleting the GarageBucket or its namespace never deletes a tenant's bucket.
func garageBucketSpec(b *cosiapi.Bucket, defaultNamespace string) (v1beta1.GarageBucketSpec, error) {
	class := parameters(b.Spec.Parameters)
	quotas, quotasErr := class.quotas()
	spec := v1beta1.GarageBucketSpec{
		ClusterRef: class.cluster(defaultNamespace),
		// A GarageBucket that has to be created again attaches the same bucket.
		BucketID:       cmp.Or(b.Status.BucketID, b.Spec.ExistingBucketID),
		Quotas:         quotas,
		DeletionPolicy: v1beta1.DeletionRetain,
	}
	if spec.BucketID == "" {
		spec.GlobalAlias = b.Name
	} else if !garageBucketID.MatchString(spec.BucketID) {
		return spec, status.InvalidSpec(
			"%q is not the ID of a Garage bucket. Set spec.existingBucketID to its 64 hex digits.", spec.BucketID)
	}
	return spec, cmp.Or(class.validate(bucketParameters), quotasErr, requireS3(b.Spec.Protocols...))
}

func requireS3(protocols ...string) error {
	for _, protocol := range protocols {
		if protocol != cosiapi.ProtocolS3 {
			return status.InvalidSpec("The protocol %s is not supported. Use S3.", protocol)
		}
	}
	return nil
}

// validateAccess checks the fields of an access that cannot change.
func validateAccess(a *cosiapi.BucketAccess) error {
	if a.Status.AuthenticationType != cosiapi.AuthenticationKey {
		return status.InvalidSpec("The authenticationType %s is not supported. Use Key.", a.Status.AuthenticationType)
	}
	if id := a.Status.AccountID; id != "" && id != childName(a) {
		return status.InvalidSpec(
			"Another program issued the account %s. Revoke it in Garage, and create this BucketAccess again.", id)
	}
	return cmp.Or(
		requireS3(a.Spec.Protocol),
		parameters(a.Status.Parameters).validate(accessParameters),
		validateClaims(a.Spec.BucketClaims),
	)
}

func validateClaims(claims []cosiapi.ClaimAccess) error {
	if len(claims) > maxClaims {
		return status.InvalidSpec("spec.bucketClaims has %d entries. Use at most %d.", len(claims), maxClaims)
	}
	secretNames := map[string]bool{}
	for _, claim := range claims {
		if _, ok := accessModes[claim.AccessMode]; !ok {
			return status.InvalidSpec(
				"The accessMode %s is not supported. Use ReadWrite, ReadOnly or WriteOnly.", claim.AccessMode)
		}
		if secretNames[claim.AccessSecretName] {
			return status.InvalidSpec("Two claims have the accessSecretName %s. Give each its own.", claim.AccessSecretName)
		}
		secretNames[claim.AccessSecretName] = true
	}
	return nil
}

// accessState is the input from which the permissions of an access are planned.
type accessState struct {
	access *cosiapi.BucketAccess
	// buckets holds those of status.accessedBuckets that still exist with the same ID, by the name of their claim.
	buckets          map[string]*cosiapi.Bucket
	defaultNamespace string
	// isNew is true until the access has been given a key.
	isNew bool
}

// allowedClaim is an entry of spec.bucketClaims, with the Bucket that it may use.
type allowedClaim struct {
	cosiapi.ClaimAccess
	bucket *cosiapi.Bucket
}

// allowedClaims returns the claims that the access may use, along with the error of the first one that it may not.
func (s accessState) allowedClaims() ([]allowedClaim, error) {
	var allowed []allowedClaim
	var firstErr error
	for _, claim := range s.access.Spec.BucketClaims {
		bucket := s.buckets[claim.BucketClaimName]
		if err := s.authorize(claim.BucketClaimName, bucket); err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		allowed = append(allowed, allowedClaim{ClaimAccess: claim, bucket: bucket})
	}
	return allowed, firstErr
}

// authorize trusts only the Bucket, which a tenant cannot write. An existing access keeps a Bucket that is being
// deleted, because someone has to empty it.
func (s accessState) authorize(claim string, b *cosiapi.Bucket) error {
	if b == nil {
		return status.Failed(reasons.BucketNotFound, "The Bucket of the BucketClaim %s no longer exists.", claim)
	}
	if b.Spec.BucketClaimRef != (cosiapi.ClaimRef{Namespace: s.access.Namespace, Name: claim}) {
		return status.Failed(reasons.BucketTaken, "The Bucket %s does not belong to the BucketClaim %s.", b.Name, claim)
	}

	cluster := parameters(s.access.Status.Parameters).cluster(s.defaultNamespace)
	if !b.ManagedBy(DriverName) || parameters(b.Spec.Parameters).cluster(s.defaultNamespace) != cluster {
		return status.InvalidSpec(
			"The bucket of the BucketClaim %s is not in the GarageCluster %s. Use another BucketAccessClass.",
			claim, cluster.From(s.defaultNamespace))
	}

	deleting := b.DeletionTimestamp != nil || metav1.HasAnnotation(b.ObjectMeta, cosiapi.ClaimBeingDeletedAnnotation)
	if deleting && s.isNew {
		return status.Failed(reasons.BucketNotReady, "The Bucket of the BucketClaim %s is being deleted.", claim)
	}
	return nil
}

func bucketPermissions(claims []allowedClaim) []v1beta1.BucketPermission {
	var permissions []v1beta1.BucketPermission
	for _, claim := range claims {
		permissions = append(permissions, v1beta1.BucketPermission{
			BucketRef:   &v1beta1.Ref{Name: childName(claim.bucket)},
			Permissions: accessModes[claim.AccessMode],
		})
	}
	return permissions
}
