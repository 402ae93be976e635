package grant

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
)

// COSIOwnerAnnotation names the Bucket or the BucketAccess for which the COSI driver keeps an object.
const COSIOwnerAnnotation = meta.Group + "/cosi-owner"

// targetsCOSIBucket reports whether a reference points to the bucket of a BucketClaim. That bucket is a tenant's,
// although its GarageBucket is in the operator's namespace, so a grant for every bucket there must not cover it.
func (s Snapshot) targetsCOSIBucket(r Reference) bool {
	if r.ToKind != v1beta1.KindBucket {
		return false
	}
	bucket := s.Bucket(r.To)
	return bucket != nil && metav1.HasAnnotation(bucket.ObjectMeta, COSIOwnerAnnotation)
}
