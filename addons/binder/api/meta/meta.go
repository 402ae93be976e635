// Package meta holds the API types that ServiceBinding and ServiceBindingRequest share.
//
// +kubebuilder:object:generate=true
package meta

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AuthorAnnotation names the user who last wrote a binding's spec, and is signed by the binder. A user who sets it
// to any other value becomes the author.
const AuthorAnnotation = "binder.stocktake.dev/author"

// Summary holds the status fields that both kinds of binding have.
type Summary struct {
	// The generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The `Ready` condition, and a condition for each step of binding.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The workload resources in which this binding may have changed objects. The binder lists a resource here before
	// it changes any of its objects, so that unbinding finds them all.
	Touched []Resource `json:"touched,omitempty"`
}

// Resource identifies an API resource, such as deployments in apps/v1.
type Resource struct {
	// The API group of the resource.
	Group string `json:"group,omitempty"`
	// The API version of the resource.
	Version string `json:"version"`
	// The kind of the resource, such as `Deployment`.
	Kind string `json:"kind"`
	// The plural name of the resource, such as `deployments`.
	Resource string `json:"resource"`
}
