package v1beta1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
)

// The kinds that refer to one another.
const (
	KindCluster = "GarageCluster"
	KindBucket  = "GarageBucket"
	KindKey     = "GarageKey"
)

// Ref names another object.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Ref struct {
	// Its name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Its namespace. The default is this one, and another needs a GarageReferenceGrant.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// From resolves a reference that is made in a namespace.
func (r Ref) From(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

// Rights are what a key may do with a bucket.
type Rights struct {
	// List and get objects.
	Read bool `json:"read,omitempty"`
	// Put and delete objects.
	Write bool `json:"write,omitempty"`
	// Configure and delete the bucket.
	Owner bool `json:"owner,omitempty"`
}

// SecretRef names a Secret that the operator has made.
type SecretRef struct {
	// Its name, in this namespace.
	Name string `json:"name"`
}
