package instance

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
)

// This file recognizes the releases and objects that Krateo's controller created. Nothing in it does I/O.

// krateoReleaseLabel names the release of an instance. The instance's author can set it, so it proves nothing.
const krateoReleaseLabel = "krateo.io/release-name"

// Krateo puts these labels on every object of a release except the hooks, whatever the chart renders.
const (
	krateoResourceLabel  = "krateo.io/composition-resource"
	krateoNamespaceLabel = "krateo.io/composition-namespace"
	krateoNameLabel      = "krateo.io/composition-name"
)

// krateoSuffixLength is the number of characters of the UID that Krateo encodes in a release's name.
const krateoSuffixLength = 8

// keptKrateoLabels stay on an adopted object, because RESTActions select by them.
// The label with the installed version is not among them, because it would go stale.
var keptKrateoLabels = []string{
	krateoResourceLabel, krateoNamespaceLabel, krateoNameLabel,
	"krateo.io/composition-id", "krateo.io/composition-group", "krateo.io/composition-kind",
	"krateo.io/krateo-namespace",
}

// isOwnerIn reports whether an object's labels name this instance. The composer's label overrides Krateo's.
func (k Key) isOwnerIn(objectLabels map[string]string) bool {
	if id, ok := objectLabels[v1alpha1.InstanceLabel]; ok {
		return id == k.id()
	}
	return k == Key{
		Resource:  objectLabels[krateoResourceLabel],
		Namespace: objectLabels[krateoNamespaceLabel],
		Name:      objectLabels[krateoNameLabel],
	}
}

// krateoReleaseNames returns those of the existing releases that Krateo may have named after the instance,
// the most likely first. Any suffix is possible, because a recreated instance has a new UID.
func krateoReleaseNames(instance metav1.Object, existing sets.Set[string]) []string {
	prefix := instance.GetName() + "-"
	uid := string(instance.GetUID())
	names := []string{
		instance.GetLabels()[krateoReleaseLabel],
		prefix + rand.SafeEncodeString(uid[:min(len(uid), krateoSuffixLength)]),
		instance.GetName(),
	}
	for _, name := range sets.List(existing) {
		if strings.HasPrefix(name, prefix) && len(name) == len(prefix)+krateoSuffixLength && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !existing.Has(name) })
}

// isKrateoRevisionOf reports whether Krateo created a revision for the instance. At least one of its objects
// must be labeled for the instance, and none for another.
func isKrateoRevisionOf(revision *release.Revision, key Key) bool {
	if revision == nil || revision.Labels[v1alpha1.InstanceLabel] != "" {
		return false
	}
	objects, _ := manifest.Decode(strings.NewReader(revision.Manifest)) // A malformed manifest has no objects.

	found := false
	for _, object := range objects {
		if object.GetLabels()[krateoNameLabel] == "" {
			continue
		}
		if !key.isOwnerIn(object.GetLabels()) {
			return false
		}
		found = true
	}
	return found
}

func keepKrateoLabels(object manifest.Object, live *unstructured.Unstructured) {
	if live.GetLabels()[krateoNameLabel] == "" {
		return
	}
	kept := labels.Set{}
	for _, name := range keptKrateoLabels {
		if value, ok := live.GetLabels()[name]; ok {
			kept[name] = value
		}
	}
	object.SetLabels(labels.Merge(kept, object.GetLabels()))
}

// krateoFieldManagers returns the client-side field managers that set Krateo's labels on an object.
// Helm names its field manager after the program's file, so the name is not fixed.
func krateoFieldManagers(object metav1.Object) sets.Set[string] {
	managers := sets.New[string]()
	for _, entry := range object.GetManagedFields() {
		isClientSide := entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.FieldsV1 != nil
		if isClientSide && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+krateoNameLabel+`"`)) {
			managers.Insert(entry.Manager)
		}
	}
	return managers
}
