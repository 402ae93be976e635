package v1alpha1

import "encoding/json"

// JobSettings replace the chart's `jobs` values for one scan. Maps are merged with the chart's, key
// by key, and tolerations are added to them.
type JobSettings struct {
	// Each container's requests and limits.
	Resources *Resources `json:"resources,omitempty"`
	// The highest memory limit that a retry gets after an out-of-memory kill.
	MaxMemory Quantity `json:"maxMemory,omitempty"`
	// How long a Job may take, with its retries, such as `1h`.
	Timeout string `json:"timeout,omitempty"`
	// How often a Job retries after a transient failure.
	BackoffLimit *int64 `json:"backoffLimit,omitempty"`
	// How many of this scan's Jobs may be active at once, within the chart's `jobs.maxConcurrent`.
	MaxConcurrent *int64 `json:"maxConcurrent,omitempty"`
	// A ServiceAccount in the release namespace, which gives this scan's Jobs their own cloud identity.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// The labels of the nodes that the pods may run on.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// The taints that the pods tolerate.
	Tolerations []Toleration `json:"tolerations,omitempty"`
	// The pods' PriorityClass.
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// More labels for the pods.
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// More annotations for the pods.
	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`
	// More arguments for the scanner, after Stocktake's. A change starts a new run.
	ScannerArgs []string `json:"scannerArgs,omitempty"`
}

// Resources holds a container's requests and limits, keyed by `cpu`, `memory` and `ephemeral-storage`.
type Resources struct {
	// The resources that each container requests.
	Requests map[string]Quantity `json:"requests,omitempty"`
	// The most that each container may use.
	Limits map[string]Quantity `json:"limits,omitempty"`
}

// Quantity is an amount as it was written, such as 512Mi or 2. It is not a resource.Quantity, because one
// object with a malformed amount would then make every list request fail to decode.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
type Quantity string

// UnmarshalJSON takes a string or a number.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && (data[0] == '"' || data[0] == 'n') {
		return json.Unmarshal(data, (*string)(q))
	}
	*q = Quantity(data)
	return nil
}

// Toleration is a pod's toleration.
type Toleration struct {
	// The taint's key. Empty, with `Exists`, it matches every taint.
	Key string `json:"key,omitempty"`
	// `Equal`, the default, or `Exists`.
	Operator string `json:"operator,omitempty"`
	// The taint's value.
	Value string `json:"value,omitempty"`
	// `NoSchedule`, `PreferNoSchedule` or `NoExecute`. Empty, it matches them all.
	Effect string `json:"effect,omitempty"`
	// How long a `NoExecute` taint is tolerated.
	TolerationSeconds *int64 `json:"tolerationSeconds,omitempty"`
}
