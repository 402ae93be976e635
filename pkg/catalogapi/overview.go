package catalogapi

import (
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Coverage counts the images in scope, and those that have an SBOM from any run.
type Coverage struct {
	Images  int `json:"images"`
	Covered int `json:"covered"`
}

// Percent is rounded down to a tenth, so that only all is 100. It is zero with no images.
func (c Coverage) Percent() float64 {
	if c.Images == 0 {
		return 0
	}
	return math.Floor(1000*float64(c.Covered)/float64(c.Images)) / 10
}

// Scan is a NamespaceScan, for a person.
type Scan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Reason    string `json:"reason"`
	Message   string `json:"message"`
	// Blocked is set when it does not follow its pods, so that what is known of them may be old.
	Blocked bool `json:"blocked,omitempty"`
	// Stale is set, with Blocked, when that is because Stocktake itself is not keeping up.
	Stale     bool             `json:"stale,omitempty"`
	Suspended bool             `json:"suspended,omitempty"`
	Warnings  []kusari.Warning `json:"warnings,omitempty"`
	Coverage
	// Run counts the images by their result in the current run.
	Run           kusari.ImageCounts `json:"run"`
	LastCompleted *metav1.Time       `json:"lastCompleted,omitempty"`
	NextRun       *metav1.Time       `json:"nextRun,omitempty"`
	Failures      []Image            `json:"failures,omitempty"`
	// Waiting counts the images that have neither an SBOM nor a failure.
	Waiting int `json:"waiting,omitempty"`
}

// ID is namespace/name.
func (s Scan) ID() string { return s.Namespace + "/" + s.Name }

// Namespace is the coverage of the images that its workloads use.
type Namespace struct {
	Name string `json:"name"`
	Coverage
}

// Overview is the answer of /api/v1/overview.
type Overview struct {
	Scans      []Scan      `json:"scans"`
	Namespaces []Namespace `json:"namespaces"`
	Gaps
}
