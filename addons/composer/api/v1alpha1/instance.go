package v1alpha1

import (
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// InstanceGroup is that of every generated kind.
const InstanceGroup = "composition.krateo.io"

// Manager names the composer, in labels and managed fields.
const Manager = "stocktake-composer"

// Finalizer keeps a definition while it has instances, and an instance while it has a release.
const Finalizer = InstanceGroup + "/finalizer"

// The annotations that users set. UpgradeAnnotation goes on an instance, or for all of them on the definition.
const (
	PausedAnnotation           = "krateo.io/paused"
	GracefullyPausedAnnotation = "krateo.io/gracefully-paused"
	UpgradeAnnotation          = "krateo.io/upgrade-to-version"
)

// InstanceLabel is on what is made for an instance, with a hash of its kind, namespace and name.
// OwnerAnnotation spells those out.
const (
	InstanceLabel   = "composer.stocktake.dev/instance"
	OwnerAnnotation = "composer.stocktake.dev/owner"
)

// The conditions. A definition has only Ready.
const (
	ConditionReady     = "Ready"
	ConditionSynced    = "Synced"
	ConditionProjected = "StatusProjected"
)

// The reasons of an instance's Ready.
const (
	ReasonAvailable        = "Available"
	ReasonCreating         = "Creating"
	ReasonUnavailable      = "Unavailable"
	ReasonGracefullyPaused = "ReconcileGracefullyPaused"
)

// APIVersionOf returns the version of a generated kind for a chart's: 1.2.3 is v1-2-3.
func APIVersionOf(chartVersion string) string {
	return "v" + strings.NewReplacer(".", "-", "+", "-", "_", "-").Replace(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(chartVersion)), "v"))
}

// InstanceStatus is the part of an instance's status that no projection can write. The composer
// trusts it, since unlike the release's Secrets it is out of a namespace administrator's reach.
type InstanceStatus struct {
	HelmChartURL     string `json:"helmChartUrl,omitempty"`
	HelmChartVersion string `json:"helmChartVersion,omitempty"`
	// Digest is that of the deployed manifest and hooks, and InputsDigest that of what they were made from.
	Digest       string `json:"digest,omitempty"`
	InputsDigest string `json:"inputsDigest,omitempty"`
	// Managed lists each object from before it is made until it has been deleted.
	Managed            []ObjectRef        `json:"managed,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
}

// InstanceStatusFields are InstanceStatus's.
var InstanceStatusFields = []string{"helmChartUrl", "helmChartVersion", "digest", "inputsDigest", "managed", "conditions", "observedGeneration"}

// ObjectRef names an object of a release.
type ObjectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Resource   string `json:"resource"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// GVR names its kind.
func (r ObjectRef) GVR() schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupVersion().WithResource(r.Resource)
}

// Is says whether both name one object, through whichever version.
func (r ObjectRef) Is(other ObjectRef) bool {
	return r.Name == other.Name && r.Namespace == other.Namespace && r.GVR().GroupResource() == other.GVR().GroupResource()
}

func (r ObjectRef) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }
