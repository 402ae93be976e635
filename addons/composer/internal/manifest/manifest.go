// Package manifest parses and encodes the objects that a chart renders.
package manifest

import (
	"bytes"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

const hookAnnotation = "helm.sh/hook"

// testHook matches the annotation of a hook that only `helm test` runs, with the permissions of its caller.
var testHook = regexp.MustCompile(`^ *test(-success)? *$`)

// Object is a rendered object whose namespace and resource have been resolved.
type Object struct {
	*unstructured.Unstructured
	Ref v1alpha1.ObjectRef
}

// IsHook reports whether the object is a Helm hook. Helm creates a hook during an operation
// and does not manage it afterwards.
func (o Object) IsHook() bool {
	_, ok := o.GetAnnotations()[hookAnnotation]
	return ok
}

// Mapper finds the resource and scope of a kind.
type Mapper interface {
	Mapping(schema.GroupVersionKind) (*meta.RESTMapping, error)
}

// Parse returns the objects in a rendered manifest, except test hooks.
// A namespaced object that has no namespace is put in releaseNamespace.
func Parse(text string, mapper Mapper, releaseNamespace string) ([]Object, error) {
	decoded, err := Decode(strings.NewReader(text))
	if err != nil {
		return nil, reasons.RenderFailed.Errorf("The chart renders a document that is not a valid object: %v.", err)
	}

	var objects []Object
	for _, object := range decoded {
		if testHook.MatchString(object.GetAnnotations()[hookAnnotation]) {
			continue
		}
		resolved, err := Resolve(object, mapper, releaseNamespace)
		if err != nil {
			return nil, err
		}
		objects = append(objects, resolved)
	}
	return objects, nil
}

// Resolve finds the resource and the namespace of a decoded object.
func Resolve(object *unstructured.Unstructured, mapper Mapper, releaseNamespace string) (Object, error) {
	mapping, err := mapper.Mapping(object.GroupVersionKind())
	if meta.IsNoMatchError(err) {
		return Object{}, reasons.UnknownKind.Errorf("The chart renders a %s of %s, which this cluster does not serve.",
			object.GetKind(), object.GetAPIVersion())
	}
	if err != nil {
		return Object{}, err
	}

	// An RBAC rule cannot be limited to an object whose name is not known in advance.
	if object.GetName() == "" {
		return Object{}, reasons.RenderFailed.Errorf(
			"The chart renders a %s with no name. generateName is not supported.", object.GetKind())
	}

	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(releaseNamespace)
	}

	ref := v1alpha1.ObjectRef{
		APIVersion: object.GetAPIVersion(),
		Kind:       mapping.GroupVersionKind.Kind,
		Resource:   mapping.Resource.Resource,
		Namespace:  object.GetNamespace(),
		Name:       object.GetName(),
	}
	return Object{Unstructured: object, Ref: ref}, nil
}

// Encode returns the objects as a stream of YAML documents.
func Encode(objects []Object) (*bytes.Buffer, error) {
	var text bytes.Buffer
	for _, object := range objects {
		data, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		text.WriteString("---\n")
		text.Write(data)
	}
	return &text, nil
}

// ManagedRefs returns references to the objects that a release manages, which are all objects except hooks.
func ManagedRefs(objects []Object) []v1alpha1.ObjectRef {
	var refs []v1alpha1.ObjectRef
	for _, object := range objects {
		if !object.IsHook() {
			refs = append(refs, object.Ref)
		}
	}
	return refs
}
