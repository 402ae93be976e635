package crd

import (
	"bytes"
	"encoding/json"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Change describes the step from a revision of a release to the next one.
type Change struct {
	// FromValues and FromChart are those of the existing revision. FromChart is nil if it is not known.
	FromValues map[string]any
	FromChart  *chart.Chart
	// Spec is the instance's whole spec, and ToChart is the chart that it is about to be deployed with.
	Spec    map[string]any
	ToChart *chart.Chart
	// CRD is the generated CRD.
	CRD *apiextensions.CustomResourceDefinition
}

// LostValues returns the paths, such as spec.persistence.size, of the values that the change would lose.
//
// A value is lost if the existing revision uses it and the next chart does not define it. If the spec has also
// given up a value, any other undefined value may be its new name in another chart version, and counts as lost too.
func (c Change) LostValues() (sets.Set[string], error) {
	undefined, err := c.undefinedPaths()
	if err != nil {
		return nil, err
	}
	inUse := pathsOf(c.FromValues)
	lost := undefined.Intersection(inUse)
	if pathsOf(c.Spec).IsSuperset(inUse) {
		return lost, nil
	}

	// A write through another API version adds that version's defaults, which nobody chose.
	chosen := runtime.DeepCopyJSON(c.Spec)
	for _, version := range c.CRD.Spec.Versions {
		dropDefaults(specOf(version), chosen)
	}
	return lost.Union(undefined.Intersection(pathsOf(chosen))), nil
}

// undefinedPaths returns the values of the spec that the next chart's schema prunes or no longer names.
func (c Change) undefinedPaths() (sets.Set[string], error) {
	to, err := convertSchema(c.ToChart.Schema, c.ToChart.Values)
	if err != nil {
		return nil, err
	}
	undefined := pathsOf(c.Spec).Difference(keptPaths(to, c.Spec))
	if c.FromChart == nil {
		return undefined, nil
	}

	// An open schema prunes nothing, but its chart ignores a renamed value all the same.
	// The earlier chart comes from Helm's Secret, and need not have a usable schema.
	if from, err := convertSchema(c.FromChart.Schema, c.FromChart.Values); err == nil {
		noLongerNamed := keptPaths(closeObjects(from), c.Spec).Difference(keptPaths(closeObjects(to), c.Spec))
		undefined = undefined.Union(noLongerNamed)
	}
	return undefined, nil
}

func keptPaths(schema props, spec map[string]any) sets.Set[string] {
	kept := runtime.DeepCopyJSON(spec)
	prune(schema, kept)
	return pathsOf(kept)
}

// closeObjects makes every object that names properties prune all others. It modifies the children of schema.
func closeObjects(schema props) props {
	for name, property := range schema.Properties {
		schema.Properties[name] = closeObjects(property)
		schema.XPreserveUnknownFields = nil
	}
	if schema.Items != nil {
		*schema.Items.Schema = closeObjects(*schema.Items.Schema)
	}
	if isMap(schema) {
		*schema.AdditionalProperties.Schema = closeObjects(*schema.AdditionalProperties.Schema)
	}
	return schema
}

// dropDefaults removes every field whose value equals its default.
func dropDefaults(schema props, value any) {
	items, _ := value.([]any)
	for _, item := range items {
		if schema.Items != nil {
			dropDefaults(*schema.Items.Schema, item)
		}
	}

	object, _ := value.(map[string]any)
	for name, field := range object {
		property := schema.Properties[name]
		if isMap(schema) {
			property = *schema.AdditionalProperties.Schema
		}
		if isDefault(property, field) {
			delete(object, name)
		} else {
			dropDefaults(property, field)
		}
	}
}

// isDefault relies on the API server, which returns a default as compact JSON with sorted keys.
func isDefault(schema props, value any) bool {
	encoded, _ := json.Marshal(value) // The value was decoded from JSON, so encoding cannot fail.
	return schema.Default != nil && bytes.Equal(schema.Default.Raw, encoded)
}

// pathsOf returns the path of every value that is not an object. The items of a list share the list's path,
// so that reordering them changes nothing.
func pathsOf(spec map[string]any) sets.Set[string] {
	paths := sets.New[string]()
	addPaths(paths, "spec", spec)
	return paths
}

func addPaths(paths sets.Set[string], path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			addPaths(paths, path+"."+name, field)
		}
	case []any:
		if len(value) == 0 {
			paths.Insert(path)
		}
		for _, item := range value {
			addPaths(paths, path, item)
		}
	default:
		paths.Insert(path)
	}
}
