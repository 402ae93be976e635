package manifest

import (
	"errors"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"
)

// Decode reads a stream of YAML documents. Like Helm, it replaces every document that has an "items" field
// with those items. A list therefore cannot hide an object from the composer's checks.
func Decode(reader io.Reader) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yamlutil.NewYAMLToJSONDecoder(reader)
	for {
		var document runtime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}

		decoded, err := decodeDocument(document.Raw)
		if err != nil {
			return nil, err
		}
		objects = append(objects, decoded...)
	}
}

func decodeDocument(data []byte) ([]*unstructured.Unstructured, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	return flatten(fields)
}

// flatten returns the object itself, or the items of a list and of every list nested in it.
func flatten(fields map[string]any) ([]*unstructured.Unstructured, error) {
	if _, isList := fields["items"]; !isList {
		object := &unstructured.Unstructured{Object: fields}
		if err := validate(object); err != nil {
			return nil, err
		}
		return []*unstructured.Unstructured{object}, nil
	}

	var objects []*unstructured.Unstructured
	items, _ := fields["items"].([]any)
	for _, item := range items {
		itemFields, _ := item.(map[string]any)
		flattened, err := flatten(itemFields)
		if err != nil {
			return nil, err
		}
		objects = append(objects, flattened...)
	}
	return objects, nil
}

func validate(object *unstructured.Unstructured) error {
	if object.GetKind() == "" || object.GetAPIVersion() == "" {
		return errors.New("kind or apiVersion is missing")
	}

	// GetLabels and GetAnnotations return nothing if any value is not a string.
	// Adding the composer's label or annotation would then silently drop all the others.
	for _, field := range []string{"labels", "annotations"} {
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", field)
		if value == nil {
			continue
		}
		if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", field); err != nil {
			return err
		}
	}
	return nil
}
