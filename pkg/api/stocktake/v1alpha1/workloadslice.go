package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkloadSlice lists a NamespaceScan's idle workloads, and those that do not fit in an ImageScan.
// Only Stocktake writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Scan",type=string,JSONPath=`.spec.scanName`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WorkloadSlice struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The workloads, and their images.
	Spec WorkloadSliceSpec `json:"spec"`
}

// WorkloadSliceList is a list of WorkloadSlices.
//
// +kubebuilder:object:root=true
type WorkloadSliceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkloadSlice `json:"items"`
}

// WorkloadSliceSpec lists workloads, once for each of their images.
type WorkloadSliceSpec struct {
	// The NamespaceScan in this namespace that owns the slice.
	ScanName string `json:"scanName"`
	// A checksum of `idle` and `overflow`.
	Checksum string `json:"checksum"`
	// Workloads that may start pods from a template which the scan does not read, such as a CronJob
	// between runs or a Deployment at zero.
	Idle []WorkloadImage `json:"idle,omitempty"`
	// Workloads beyond the 500 that an ImageScan lists.
	Overflow []WorkloadImage `json:"overflow,omitempty"`
}

// WorkloadImage is a workload and one of its images.
type WorkloadImage struct {
	Workload `json:",inline"`
	// In `idle`, this is the ref in the pod template, if the template was read. In `overflow`, it is the
	// ImageScan's `key`.
	Image string `json:"image,omitempty"`
}
