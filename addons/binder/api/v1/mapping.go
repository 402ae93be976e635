package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
)

// ClusterWorkloadResourceMapping says where a kind keeps the parts of its pods. Its name is <plural>.<group>.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
type ClusterWorkloadResourceMapping struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The places.
	Spec ClusterWorkloadResourceMappingSpec `json:"spec"`
}

// ClusterWorkloadResourceMappingList is a list of ClusterWorkloadResourceMappings.
//
// +kubebuilder:object:root=true
type ClusterWorkloadResourceMappingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterWorkloadResourceMapping `json:"items"`
}

// UnmarshalJSON puts what it cannot read in Problem.
func (s *ClusterWorkloadResourceMappingSpec) UnmarshalJSON(data []byte) error {
	type plain ClusterWorkloadResourceMappingSpec
	*s = ClusterWorkloadResourceMappingSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// ClusterWorkloadResourceMappingSpec has the places for each version.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ClusterWorkloadResourceMappingSpec struct {
	// One for each version.
	Versions []MappingVersion `json:"versions,omitempty"`

	// Problem says what was stored in the spec that is not above.
	Problem string `json:"-"`
}

// MappingVersion has the places for one version.
//
// +kubebuilder:pruning:PreserveUnknownFields
type MappingVersion struct {
	// The version, or `*` for any that has no entry of its own.
	Version string `json:"version"`
	// The pod's annotations. The default is `.spec.template.metadata.annotations`.
	Annotations string `json:"annotations,omitempty"`
	// The default is the containers and init containers below `.spec.template.spec`.
	Containers []MappingContainer `json:"containers,omitempty"`
	// The pod's volumes. The default is `.spec.template.spec.volumes`.
	Volumes string `json:"volumes,omitempty"`
}

// MappingContainer leads to containers, and within each.
//
// +kubebuilder:pruning:PreserveUnknownFields
type MappingContainer struct {
	// Leads to each, as in `.spec.workers[*].container`.
	Path string `json:"path"`
	// Its name. Without this, a binding's `containers` does not apply.
	Name string `json:"name,omitempty"`
	// Its variables. The default is `.env`.
	Env string `json:"env,omitempty"`
	// Its mounts. The default is `.volumeMounts`.
	VolumeMounts string `json:"volumeMounts,omitempty"`
}
