// Package manifest reads and writes the objects that a chart renders.
package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

const hookAnnotation = "helm.sh/hook"

// Object is one of a release's, in the namespace that it will have.
type Object struct {
	*unstructured.Unstructured
	Ref v1alpha1.ObjectRef
}

// IsHook says whether Helm runs it around a change, and then leaves it alone.
func (o Object) IsHook() bool {
	_, hook := o.GetAnnotations()[hookAnnotation]
	return hook
}

// tests matches a hook that only `helm test` runs, with its caller's rights.
var tests = regexp.MustCompile(`^ *test(-success)? *$`)

// Mapper finds a kind's resource.
type Mapper interface {
	Mapping(schema.GroupVersionKind) (*meta.RESTMapping, error)
}

// Parse returns the objects of a release in a namespace, without its tests.
func Parse(text string, mapper Mapper, namespace string) (objects []Object, err error) {
	decoded, err := Decode(strings.NewReader(text))
	if err != nil {
		return nil, reasons.RenderFailed.Errorf("The chart renders something that is not an object: %v.", err)
	}
	for _, object := range decoded {
		if tests.MatchString(object.GetAnnotations()[hookAnnotation]) {
			continue
		}
		mapping, err := mapper.Mapping(object.GroupVersionKind())
		if meta.IsNoMatchError(err) {
			return nil, reasons.UnknownKind.Errorf("The chart renders a %s of %s, which this cluster does not serve.", object.GetKind(), object.GetAPIVersion())
		} else if err != nil {
			return nil, err
		} else if object.GetName() == "" { // a right cannot be limited to it
			return nil, reasons.RenderFailed.Errorf("The chart renders a %s with no name. generateName is not supported.", object.GetKind())
		}
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			object.SetNamespace("")
		} else if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		objects = append(objects, Object{object, v1alpha1.ObjectRef{
			APIVersion: object.GetAPIVersion(), Kind: mapping.GroupVersionKind.Kind, Resource: mapping.Resource.Resource, Namespace: object.GetNamespace(), Name: object.GetName(),
		}})
	}
	return objects, nil
}

// Decode reads YAML documents. It opens each list, as Helm would, so that none can hide an object.
func Decode(from io.Reader) (objects []*unstructured.Unstructured, err error) {
	for decoder := yamlutil.NewYAMLToJSONDecoder(from); ; {
		var (
			document runtime.RawExtension
			fields   map[string]any
		)
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		} else if len(document.Raw) == 0 {
			continue
		} else if err := json.Unmarshal(document.Raw, &fields); err != nil {
			return nil, err
		} else if objects, err = flatten(objects, fields); err != nil {
			return nil, err
		}
	}
}

func flatten(objects []*unstructured.Unstructured, fields map[string]any) (_ []*unstructured.Unstructured, err error) {
	items, isList := fields["items"]
	if !isList {
		object := &unstructured.Unstructured{Object: fields}
		if object.GetKind() == "" || object.GetAPIVersion() == "" {
			return nil, errors.New("it lacks a kind or an apiVersion")
		}
		return append(objects, object), checkMetadata(object)
	}
	list, _ := items.([]any)
	for _, item := range list {
		inner, _ := item.(map[string]any)
		if objects, err = flatten(objects, inner); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// checkMetadata refuses a label or an annotation that is not text, since adding ours would then drop all of them.
func checkMetadata(object *unstructured.Unstructured) error {
	for _, field := range []string{"labels", "annotations"} {
		if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", field); value != nil {
			if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", field); err != nil {
				return err
			}
		}
	}
	return nil
}

// Encode returns YAML documents.
func Encode(objects []Object) (*bytes.Buffer, error) {
	var text bytes.Buffer
	for _, object := range objects {
		data, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		text.WriteString("---\n" + string(data))
	}
	return &text, nil
}

// Refs names the objects that are not hooks.
func Refs(objects []Object) (refs []v1alpha1.ObjectRef) {
	for _, object := range objects {
		if !object.IsHook() {
			refs = append(refs, object.Ref)
		}
	}
	return refs
}
