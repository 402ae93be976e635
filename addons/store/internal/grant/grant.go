// Package grant says which references between namespaces are allowed.
package grant

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
)

// Reference leads from an object to another, or to a bucket that has none.
type Reference struct {
	From v1beta1.GrantUser
	Kind string
	To   client.ObjectKey
	// Bare is set for a bucket with no GarageBucket. To then has its cluster's namespace, and its ID.
	Bare bool
}

// FromBucket returns a reference that a GarageBucket makes.
func FromBucket(bucket *v1beta1.GarageBucket, kind string, ref v1beta1.Ref) Reference {
	return Reference{From: v1beta1.GrantUser{Kind: v1beta1.KindBucket, Namespace: bucket.Namespace, Name: bucket.Name}, Kind: kind, To: ref.From(bucket.Namespace)}
}

// FromKey returns a reference that a GarageKey makes.
func FromKey(key *v1beta1.GarageKey, kind string, ref v1beta1.Ref) Reference {
	return Reference{From: v1beta1.GrantUser{Kind: v1beta1.KindKey, Namespace: key.Namespace, Name: key.Name}, Kind: kind, To: ref.From(key.Namespace)}
}

// World is what references are judged by. It shares the cache's objects.
type World struct {
	Grants     []v1beta1.GarageReferenceGrant
	Buckets    []v1beta1.GarageBucket
	Keys       []v1beta1.GarageKey
	Namespaces nsmatch.Namespaces
}

// Manager returns the GarageBucket that stands for a bucket, or nil.
func (w World) Manager(cluster client.ObjectKey, id string) *v1beta1.GarageBucket {
	for i := range w.Buckets {
		if bucket := &w.Buckets[i]; bucket.Status.BucketID == id && bucket.Spec.ClusterRef.From(bucket.Namespace) == cluster {
			return bucket
		}
	}
	return nil
}

// ByID returns what a reference to a cluster becomes when it goes on to a bucket's ID. An ID or an
// alias is then no way around the grant that a bucketRef would need.
func (w World) ByID(toCluster Reference, id string) Reference {
	reference := Reference{From: toCluster.From, Kind: v1beta1.KindBucket}
	if bucket := w.Manager(toCluster.To, id); bucket != nil {
		reference.To = client.ObjectKeyFromObject(bucket)
	} else {
		reference.To, reference.Bare = client.ObjectKey{Namespace: toCluster.To.Namespace, Name: id}, true
	}
	return reference
}

// Foundations returns the references that a GarageBucket's hold on its bucket rests on.
func Foundations(bucket *v1beta1.GarageBucket) []Reference {
	references := []Reference{FromBucket(bucket, v1beta1.KindCluster, bucket.Spec.ClusterRef)}
	if bucket.Status.Attached {
		references = append(references, World{}.ByID(references[0], bucket.Status.BucketID))
	}
	return references
}

// Stands is Check for each of those.
func (w World) Stands(bucket *v1beta1.GarageBucket) (err error) {
	for _, reference := range Foundations(bucket) {
		err = cmp.Or(err, w.Check(reference))
	}
	return err
}

// Check returns a finding, which names the missing grant, for a reference that is not allowed.
func (w World) Check(r Reference) error {
	if r.From.Namespace == r.To.Namespace || len(w.allowing(r)) > 0 {
		return nil
	}
	return settle.Refuse(settle.ReasonNotGranted, "The namespace %s needs a GarageReferenceGrant from {kind: %s, namespace: %s} to {kind: %s, name: %s}.",
		r.To.Namespace, r.From.Kind, r.From.Namespace, r.Kind, r.To.Name)
}

func (w World) allowing(r Reference) (grants []*v1beta1.GarageReferenceGrant) {
	if r.From.Namespace == r.To.Namespace {
		return nil
	}
	isSource := func(from v1beta1.GrantFrom) bool {
		return from.Kind == r.From.Kind && w.Namespaces.Match(r.From.Namespace, from.Namespace, from.NamespaceSelector)
	}
	// A bare bucket may be one that another tenant has retained, so it has to be named.
	isTarget := func(to v1beta1.GrantTo) bool {
		return to.Kind == r.Kind && (to.Name == r.To.Name || to.Name == "" && !r.Bare)
	}
	for i := range w.Grants {
		grant := &w.Grants[i]
		targets := grant.Spec.To
		if len(targets) == 0 {
			targets = []v1beta1.GrantTo{{Kind: v1beta1.KindCluster}, {Kind: v1beta1.KindBucket}}
		}
		// One that cannot be read whole may have been meant to give less.
		if grant.Namespace == r.To.Namespace && grant.DeletionTimestamp == nil && grant.Spec.Problem == "" &&
			slices.ContainsFunc(grant.Spec.From, isSource) && slices.ContainsFunc(targets, isTarget) {
			grants = append(grants, grant)
		}
	}
	return grants
}

// Local returns a finding if a reference leaves its namespace, which no grant allows.
func Local(field, namespace string, ref v1beta1.Ref) *settle.Finding {
	if ref.From(namespace).Namespace == namespace {
		return nil
	}
	return settle.Refuse(settle.ReasonNotGranted, "%s is in the namespace %s. It must be in this one, and no grant changes that.", field, ref.Namespace)
}
