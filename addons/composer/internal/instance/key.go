package instance

import (
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// maxReleaseName is Helm's limit on the length of a release name.
const maxReleaseName = 53

// Key identifies an instance of any generated kind.
type Key struct {
	// Resource is the plural name of the generated kind.
	Resource  string
	Namespace string
	Name      string
}

// String returns the value of v1alpha1.OwnerAnnotation.
func (k Key) String() string { return path.Join(k.Resource, k.Namespace, k.Name) }

// parseKey is the inverse of Key.String.
func parseKey(text string) (Key, bool) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 || slices.Contains(parts, "") {
		return Key{}, false
	}
	return Key{Resource: parts[0], Namespace: parts[1], Name: parts[2]}, true
}

// id returns the value of v1alpha1.InstanceLabel. It does not depend on the UID, so that a recreated
// instance adopts the objects that its predecessor left behind under helm.sh/resource-policy: keep.
func (k Key) id() string { return names.Hash(k.Resource, k.Namespace, k.Name) }

// releaseName returns the instance's name. A name that is too long for Helm is truncated and made unique.
func (k Key) releaseName() string {
	if len(k.Name) <= maxReleaseName {
		return k.Name
	}
	suffix := "-" + k.id()
	return names.Label(k.Name[:maxReleaseName-len(suffix)]) + suffix
}
