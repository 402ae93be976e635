package crd

import (
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// foreign describes a property that a version has only so that it keeps another version's values.
const foreign = "Only other versions of the chart read this."

// widen makes a schema keep all that other does. kubectl writes through the oldest version, and
// the API server would drop from an instance whatever that one does not know.
func widen(own, other props) props {
	keeps := func(p props) bool { return ptr.Deref(p.XPreserveUnknownFields, false) }
	scalar := func(p props) bool { return p.Type != "" && p.Type != "object" && p.Type != "array" }
	switch own.Nullable = own.Nullable || other.Nullable && other.Description != foreign; {
	case own.Type == "" || other.Description == foreign || scalar(own) && own.Type == other.Type:
	case own.Type != other.Type || (own.AdditionalProperties == nil) != (other.AdditionalProperties == nil):
		loose := anything()
		loose.Description, loose.Default = own.Description, own.Default
		return loose
	case own.Type == "array":
		*own.Items.Schema = widen(*own.Items.Schema, *other.Items.Schema)
	case own.AdditionalProperties != nil:
		*own.AdditionalProperties.Schema = widen(*own.AdditionalProperties.Schema, *other.AdditionalProperties.Schema)
	default:
		open := keeps(own)
		for name, theirs := range other.Properties {
			if mine, has := own.Properties[name]; has {
				own.Properties[name] = widen(mine, theirs)
			} else if !open {
				kept := anything()
				kept.Description = foreign
				own.Properties[name] = kept
			}
		}
		if keeps(other) {
			own.XPreserveUnknownFields = new(true)
		}
	}
	return own
}

// PruneByCRD removes from an instance's spec what a version of the chart does not read. It reports whether the CRD has that version.
// Unlike PruneByChart it needs no chart, so an instance that has not changed fetches none.
func PruneByCRD(crd *apiextensions.CustomResourceDefinition, version string, spec map[string]any) bool {
	at := slices.IndexFunc(crd.Spec.Versions, func(v apiextensions.CustomResourceDefinitionVersion) bool { return v.Name == version })
	if at >= 0 {
		dropForeign(crd.Spec.Versions[at].Schema.OpenAPIV3Schema.Properties["spec"], spec)
	}
	return at >= 0
}

// PruneByChart removes from a spec what the chart's own schema does not know. A CRD that keeps any field for the sake
// of another version cannot say which those are.
func PruneByChart(c *chart.Chart, spec map[string]any) error {
	schema, err := specSchema(c.Schema, c.Values)
	if err == nil {
		dropForeign(schema, spec)
	}
	return err
}

func dropForeign(schema props, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if schema.Items != nil {
				dropForeign(*schema.Items.Schema, item)
			}
		}
	case map[string]any:
		closed := schema.Type == "object" && schema.AdditionalProperties == nil && !ptr.Deref(schema.XPreserveUnknownFields, false)
		for name, field := range value {
			if property, listed := schema.Properties[name]; property.Description == foreign || closed && !listed {
				delete(value, name)
			} else if schema.AdditionalProperties != nil {
				dropForeign(*schema.AdditionalProperties.Schema, field)
			} else {
				dropForeign(property, field)
			}
		}
	}
}
