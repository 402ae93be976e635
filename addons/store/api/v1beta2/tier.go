package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Scheduling holds the settings for placing and evicting a tier's pods.
type Scheduling struct {
	// The PodDisruptionBudget of the tier. By default one storage node may be evicted at a time, and the gateways
	// have no budget.
	PodDisruptionBudget *DisruptionBudget `json:"podDisruptionBudget,omitempty"`
	// The topology spread constraints of the tier's pods. They do not apply to pools.
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
}

// DisruptionBudget configures a tier's PodDisruptionBudget.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="!has(self.minAvailable) || !has(self.maxUnavailable)",message="set only one of minAvailable and maxUnavailable"
type DisruptionBudget struct {
	// If false, the tier has no PodDisruptionBudget. The default is true.
	Enabled *bool `json:"enabled,omitempty"`
	// The number or percentage of the tier's pods that must stay available.
	MinAvailable *intstr.IntOrString `json:"minAvailable,omitempty"`
	// The number or percentage of the tier's pods that may be unavailable. The default is 1.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// DefaultEngine is the default of database.engine. A power failure can corrupt LMDB, which is Garage's default.
const DefaultEngine = "sqlite"

// Database configures the nodes' metadata database.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Database struct {
	// The database engine. The default is `sqlite`. `lmdb` is faster, but a power failure can corrupt it. The
	// engine cannot be changed once a node has a PVC, or a pool has a member.
	// +kubebuilder:validation:Enum=lmdb;sqlite
	Engine string `json:"engine,omitempty"`
}
