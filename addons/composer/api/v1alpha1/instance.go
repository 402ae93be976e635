package v1alpha1

import (
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// InstanceGroup is the API group of every generated kind.
const InstanceGroup = "composition.krateo.io"

// Manager is the composer's name in labels and in managed fields.
const Manager = "stocktake-composer"

// Finalizer blocks the deletion of a definition that has instances, and of an instance that has a release.
const Finalizer = InstanceGroup + "/finalizer"

// Users set these annotations on an instance. UpgradeAnnotation and DropValuesAnnotation can also go on
// the definition, where they apply to every instance.
const (
	PausedAnnotation           = "krateo.io/paused"
	GracefullyPausedAnnotation = "krateo.io/gracefully-paused"
	UpgradeAnnotation          = "krateo.io/upgrade-to-version"
	DropValuesAnnotation       = "composer.stocktake.dev/drop-values-for-version"
)

// InstanceLabel and OwnerAnnotation mark every object that is created for an instance.
// The annotation holds the instance's resource, namespace and name, and the label holds a hash of the three.
// On a generated CRD, the annotation holds the namespace and name of the definition.
const (
	InstanceLabel   = "composer.stocktake.dev/instance"
	OwnerAnnotation = "composer.stocktake.dev/owner"
)

// These are the condition types of an instance. A definition has only Ready.
const (
	ConditionReady     = "Ready"
	ConditionSynced    = "Synced"
	ConditionProjected = "StatusProjected"
)

// These are the reasons of an instance's Ready condition.
const (
	ReasonAvailable        = "Available"
	ReasonCreating         = "Creating"
	ReasonUnavailable      = "Unavailable"
	ReasonGracefullyPaused = "ReconcileGracefullyPaused"
)

// APIVersionOf converts a chart version to a CRD version name. For example, 1.2.3 becomes v1-2-3.
func APIVersionOf(chartVersion string) string {
	version := strings.ToLower(strings.TrimSpace(chartVersion))
	version = strings.TrimPrefix(version, "v")
	return "v" + strings.NewReplacer(".", "-", "+", "-", "_", "-").Replace(version)
}

// InstanceStatus is the part of an instance's status that status projection cannot overwrite.
// The composer trusts it, because a namespace administrator can edit the release's Secrets but not this status.
type InstanceStatus struct {
	// HelmChartURL is the URL of the deployed chart.
	HelmChartURL string `json:"helmChartUrl,omitempty"`
	// HelmChartVersion is the version of the deployed chart.
	HelmChartVersion string `json:"helmChartVersion,omitempty"`
	// Digest is the digest of the deployed manifest and hooks.
	Digest string `json:"digest,omitempty"`
	// InputsDigest is the digest of the chart, values and permissions that produced the deployed revision.
	InputsDigest string `json:"inputsDigest,omitempty"`
	// Managed lists the objects of the release. An object is listed before it is created and until it is deleted.
	Managed []ObjectRef `json:"managed,omitempty"`
	// Conditions holds the Ready, Synced and StatusProjected conditions.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// InstanceStatusFields are the JSON names of the fields of InstanceStatus.
var InstanceStatusFields = []string{
	"helmChartUrl", "helmChartVersion", "digest", "inputsDigest", "managed", "conditions", "observedGeneration",
}

// ObjectRef names an object of a release.
type ObjectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Resource   string `json:"resource"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// GVR returns the object's group, version and resource.
func (r ObjectRef) GVR() schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupVersion().WithResource(r.Resource)
}

// Is reports whether both references name the same object. It ignores the API version.
func (r ObjectRef) Is(other ObjectRef) bool {
	sameResource := r.GVR().GroupResource() == other.GVR().GroupResource()
	return sameResource && r.Namespace == other.Namespace && r.Name == other.Name
}

func (r ObjectRef) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }
