package v1beta1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
)

// The kinds that a reference can start from or point to.
const (
	KindCluster = "GarageCluster"
	KindBucket  = "GarageBucket"
	KindKey     = "GarageKey"
)

// Ref refers to another object.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Ref struct {
	// The name of the referenced object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The namespace of the referenced object. The default is the namespace of this object. Where another namespace
	// is allowed, it needs a GarageReferenceGrant.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// From returns the referenced object's namespace and name, given the namespace of the referring object.
func (r Ref) From(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

// ClusterKey returns the namespace and name of the bucket's GarageCluster.
func (o *GarageBucket) ClusterKey() types.NamespacedName { return o.Spec.ClusterRef.From(o.Namespace) }

// ClusterKey returns the namespace and name of the key's GarageCluster.
func (o *GarageKey) ClusterKey() types.NamespacedName { return o.Spec.ClusterRef.From(o.Namespace) }

// ClusterKey returns the namespace and name of the token's GarageCluster.
func (o *GarageAdminToken) ClusterKey() types.NamespacedName {
	return o.Spec.ClusterRef.From(o.Namespace)
}

// Permissions say what a key may do with a bucket.
type Permissions struct {
	// Allows the key to list and get objects.
	Read bool `json:"read,omitempty"`
	// Allows the key to put and delete objects.
	Write bool `json:"write,omitempty"`
	// Allows the key to configure and delete the bucket.
	Owner bool `json:"owner,omitempty"`
}

// SecretRef refers to a Secret that the operator has created.
type SecretRef struct {
	// The name of the Secret, which is in the same namespace.
	Name string `json:"name"`
}
