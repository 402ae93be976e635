package crd

import (
	"encoding/json"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// widenedTitle marks a schema that preserves unknown fields only because it was widened. Existing CRDs contain this
// text, so it must not change.
const widenedTitle = "Widened for other versions of the chart"

// withoutType returns a schema that accepts any value. Its example holds the original, so that Narrow can restore it.
func withoutType(schema props) props {
	original, _ := json.Marshal(schema) // The schema came from JSON, so encoding cannot fail.
	untyped := anyValue()
	untyped.Title = widenedTitle
	untyped.Description = schema.Description
	untyped.Default = schema.Default
	untyped.Example = &apiextensions.JSON{Raw: original}
	return untyped
}

// Narrow takes back the widening that neither a served version nor an instance needs. specs must hold the spec of
// every instance, because the API server would prune the values of one that is missing.
//
// Call it before Update. The fields of a version that Update replaces or removes then stay until the next update, so
// an instance that gets such a value in the meantime keeps it.
func Narrow(crd *apiextensions.CustomResourceDefinition, specs []map[string]any) {
	own := map[int]props{}
	for i, version := range crd.Spec.Versions {
		if version.Name != storageVersion {
			spec := specOf(version)
			own[i] = unwiden(*spec.DeepCopy())
		}
	}

	for i, original := range own {
		schema := *original.DeepCopy()
		for other := range crd.Spec.Versions {
			if otherSchema, served := own[other]; served {
				schema = widen(schema, otherSchema)
			}
		}
		for _, spec := range specs {
			schema = widenForValue(schema, spec)
		}
		crd.Spec.Versions[i].Schema.OpenAPIV3Schema.Properties["spec"] = schema
	}
}

// unwiden returns the schema that a version's chart defines, except that a nullable value stays nullable.
// It modifies the children of schema.
func unwiden(schema props) props {
	if schema.Title == widenedTitle {
		schema = restore(schema)
	}
	for name, property := range schema.Properties {
		if isPlaceholder(property) {
			delete(schema.Properties, name)
		} else {
			schema.Properties[name] = unwiden(property)
		}
	}
	if schema.Items != nil {
		*schema.Items.Schema = unwiden(*schema.Items.Schema)
	}
	if isMap(schema) {
		*schema.AdditionalProperties.Schema = unwiden(*schema.AdditionalProperties.Schema)
	}
	return schema
}

// restore undoes the widening of a schema that has widenedTitle, but not that of its children.
func restore(schema props) props {
	if schema.Example == nil {
		schema.Title = ""
		schema.XPreserveUnknownFields = nil
		return schema
	}

	var original props
	if json.Unmarshal(schema.Example.Raw, &original) != nil {
		return schema
	}
	if original.Title == widenedTitle {
		return restore(original)
	}
	return original
}

// widenForValue extends schema to preserve a value and accept its type. It may modify the children of schema.
func widenForValue(schema props, value any) props {
	switch {
	case schema.Type == "":
		return schema
	case value == nil:
		schema.Nullable = true
		return schema
	case !hasType(value, schema.Type):
		return withoutType(schema)
	}

	items, _ := value.([]any)
	for _, item := range items {
		*schema.Items.Schema = widenForValue(*schema.Items.Schema, item)
	}
	object, _ := value.(map[string]any)
	for name, field := range object {
		widenForField(&schema, name, field)
	}
	return schema
}

func widenForField(object *props, name string, value any) {
	property, defined := object.Properties[name]
	switch {
	case isMap(*object):
		*object.AdditionalProperties.Schema = widenForValue(*object.AdditionalProperties.Schema, value)
	case defined:
		object.Properties[name] = widenForValue(property, value)
	default:
		widenProperties(object, props{Properties: map[string]props{name: newPlaceholder()}})
	}
}

// hasType reports whether a value of an unstructured object has a JSON Schema type.
func hasType(value any, jsonType string) bool {
	switch value.(type) {
	case map[string]any:
		return jsonType == "object"
	case []any:
		return jsonType == "array"
	case string:
		return jsonType == "string"
	case bool:
		return jsonType == "boolean"
	case int64:
		return jsonType == "integer" || jsonType == "number"
	default:
		return jsonType == "number"
	}
}
