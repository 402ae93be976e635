package crd

import (
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// placeholderDescription marks a placeholder: a property that a version has only to preserve another
// version's values. Placeholders in existing CRDs are recognized by this text, so it must not change.
const placeholderDescription = "Only other versions of the chart read this."

func newPlaceholder() props {
	placeholder := anyValue()
	placeholder.Description = placeholderDescription
	return placeholder
}

func isPlaceholder(schema props) bool { return schema.Description == placeholderDescription }

func isMap(schema props) bool {
	return schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil
}

func preservesUnknownFields(schema props) bool {
	return ptr.Deref(schema.XPreserveUnknownFields, false)
}

// widen extends schema to preserve every field that other preserves. It may modify the children of schema.
//
// kubectl writes through the oldest served version. Without widening, the API server would prune
// every field of the instance that the oldest version does not know.
func widen(schema, other props) props {
	if isPlaceholder(other) {
		return schema
	}
	acceptsAnyValue := schema.Type == ""
	if !acceptsAnyValue && (schema.Type != other.Type || isMap(schema) != isMap(other)) {
		return withoutType(schema)
	}

	schema.Nullable = schema.Nullable || other.Nullable
	switch {
	case acceptsAnyValue || isScalar(schema.Type):
		return schema
	case schema.Type == "array":
		*schema.Items.Schema = widen(*schema.Items.Schema, *other.Items.Schema)
	case isMap(schema):
		values := schema.AdditionalProperties.Schema
		*values = widen(*values, *other.AdditionalProperties.Schema)
	default:
		widenProperties(&schema, other)
	}
	return schema
}

func widenProperties(object *props, other props) {
	if object.Properties == nil && len(other.Properties) > 0 && !preservesUnknownFields(*object) {
		object.Properties = map[string]props{}
	}
	for name, otherProperty := range other.Properties {
		if property, ok := object.Properties[name]; ok {
			object.Properties[name] = widen(property, otherProperty)
		} else if !preservesUnknownFields(*object) {
			object.Properties[name] = newPlaceholder()
		}
	}
	if preservesUnknownFields(other) && !preservesUnknownFields(*object) {
		object.XPreserveUnknownFields = new(true)
		object.Title = widenedTitle
	}
}

// PruneByCRD removes the fields of an instance's spec that belong only to other versions, and reports whether
// the CRD has the version. Unlike PruneByChart it needs no chart, so an unchanged instance causes no download.
func PruneByCRD(crd *apiextensions.CustomResourceDefinition, version string, spec map[string]any) bool {
	index := slices.IndexFunc(crd.Spec.Versions, func(v crdVersion) bool { return v.Name == version })
	if index < 0 {
		return false
	}
	prune(specOf(crd.Spec.Versions[index]), spec)
	return true
}

// PruneByChart removes the fields of an instance's spec that the chart's schema does not define.
// PruneByCRD misses such fields where the CRD was widened to preserve unknown fields.
func PruneByChart(c *chart.Chart, spec map[string]any) error {
	schema, err := convertSchema(c.Schema, c.Values)
	if err != nil {
		return err
	}
	prune(schema, spec)
	return nil
}

func prune(schema props, value any) {
	switch value := value.(type) {
	case map[string]any:
		pruneObject(schema, value)
	case []any:
		if schema.Items == nil {
			return
		}
		for _, item := range value {
			prune(*schema.Items.Schema, item)
		}
	}
}

func pruneObject(schema props, object map[string]any) {
	closed := schema.Type == "object" && !isMap(schema) && !preservesUnknownFields(schema)
	for name, value := range object {
		property, defined := schema.Properties[name]
		switch {
		case isPlaceholder(property), closed && !defined:
			delete(object, name)
		case isMap(schema):
			prune(*schema.AdditionalProperties.Schema, value)
		default:
			prune(property, value)
		}
	}
}
