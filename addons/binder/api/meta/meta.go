// Package meta holds what the two kinds of binding share.
//
// +kubebuilder:object:generate=true
package meta

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AuthorAnnotation says, under the binder's signature, who last wrote a binding's spec. Setting it
// to any other value makes you the author.
const AuthorAnnotation = "binder.stocktake.dev/author"

// Summary is the part of a status that both kinds have.
type Summary struct {
	// The generation that this status is for.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// `Ready`, and one for each step.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The resources among which something may be bound. It is written before any is changed, so
	// that unbinding misses none.
	Touched []Resource `json:"touched,omitempty"`
}

// Resource is a kind of object, as the API server serves it.
type Resource struct {
	// Its API group.
	Group string `json:"group,omitempty"`
	// Its version.
	Version string `json:"version"`
	// Its kind.
	Kind string `json:"kind"`
	// Its plural.
	Resource string `json:"resource"`
}
