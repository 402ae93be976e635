package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
)

// ClusterWorkloadResourceMapping tells the binder where a workload kind keeps its containers, volumes and pod
// annotations. Its name must be the `<plural>.<group>` of that kind.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:storageversion
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
type ClusterWorkloadResourceMapping struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The paths to the containers, volumes and pod annotations.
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

// UnmarshalJSON never fails. It describes unknown or malformed fields in Problem instead.
func (s *ClusterWorkloadResourceMappingSpec) UnmarshalJSON(data []byte) error {
	type plain ClusterWorkloadResourceMappingSpec
	*s = ClusterWorkloadResourceMappingSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// ClusterWorkloadResourceMappingSpec holds the paths for each API version of the workload kind.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ClusterWorkloadResourceMappingSpec struct {
	// The paths for each API version of the workload kind.
	Versions []MappingVersion `json:"versions,omitempty"`

	// Problem describes the unknown or malformed fields of the stored spec. It is empty if there are none.
	Problem string `json:"-"`
}

// MappingVersion holds the paths for one API version of the workload kind.
//
// +kubebuilder:pruning:PreserveUnknownFields
type MappingVersion struct {
	// The API version that this entry applies to. `*` matches every version that has no other entry.
	Version string `json:"version"`
	// The path to the pod's annotations. The default is `.spec.template.metadata.annotations`.
	Annotations string `json:"annotations,omitempty"`
	// The paths to the containers. The default is the containers and init containers under `.spec.template.spec`.
	Containers []MappingContainer `json:"containers,omitempty"`
	// The path to the pod's volumes. The default is `.spec.template.spec.volumes`.
	Volumes string `json:"volumes,omitempty"`
}

// MappingContainer locates containers in a workload, and the fields inside each container.
//
// +kubebuilder:pruning:PreserveUnknownFields
type MappingContainer struct {
	// The path from the workload to each container, such as `.spec.workers[*].container`.
	Path string `json:"path"`
	// The path from a container to its name. If it is not set, a binding's `workload.containers` does not filter these
	// containers.
	Name string `json:"name,omitempty"`
	// The path from a container to its environment variables. The default is `.env`.
	Env string `json:"env,omitempty"`
	// The path from a container to its volume mounts. The default is `.volumeMounts`.
	VolumeMounts string `json:"volumeMounts,omitempty"`
}
