package crd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type props = apiextensions.JSONSchemaProps

// maxNodes bounds what inlining can make of a small file.
const maxNodes = 20000

// converter turns a values.schema.json into a structural schema. What that cannot say is left to
// Helm, which checks the values against the file itself before each change.
type converter struct {
	document json.RawMessage
	refs     map[string]*source
	nodes    int
	err      error
}

// specSchema converts a schema. values are the chart's own, which an instance then need not give.
func specSchema(document []byte, values map[string]any) (props, error) {
	var root source
	c := converter{document: bytes.TrimPrefix(document, []byte("\ufeff")), refs: map[string]*source{}}
	if err := json.Unmarshal(c.document, &root); err != nil {
		return props{}, err
	}
	root.Type = types{"object"}
	spec := c.convert(&root, values, []string{"#"})
	if len(spec.Required) == 0 {
		spec.Default = emptyObject()
	}
	return spec, c.err
}

func anything() props { return props{XPreserveUnknownFields: new(true), Nullable: true} }

func emptyObject() *apiextensions.JSON { return &apiextensions.JSON{Raw: []byte("{}")} }

// flatten inlines a reference and merges allOf. inside lists the references that led here, and at a cycle it returns nil.
func (c *converter) flatten(s *source, inside []string) (*source, []string) {
	if c.nodes++; c.nodes > maxNodes && c.err == nil {
		c.err = fmt.Errorf("with its references inlined it has over %d parts", maxNodes)
	}
	if s == nil || c.err != nil || slices.Contains(inside, s.Ref) {
		return nil, nil
	}
	flat, parts := *s, s.AllOf
	if s.Ref != "" {
		if c.refs[s.Ref] == nil {
			found, err := lookup(c.document, s.Ref)
			c.refs[s.Ref], c.err = found, errors.Join(c.err, err)
		}
		inside, parts = slices.Concat(inside, []string{s.Ref}), slices.Concat(parts, []*source{c.refs[s.Ref]})
	}
	followed := inside
	for _, part := range parts {
		part, also := c.flatten(part, inside)
		if part == nil {
			return nil, nil
		}
		flat.merge(part)
		followed = slices.Concat(followed, also[len(inside):])
	}
	return &flat, followed
}

func (c *converter) convert(s *source, values any, inside []string) props {
	if s, inside = c.flatten(s, inside); s == nil {
		return anything()
	}
	kinds := slices.DeleteFunc(slices.Clone(s.Type), func(kind string) bool { return kind == "null" })
	if len(s.Type) == 0 && len(s.Properties) > 0 {
		kinds = types{"object"}
	}
	result := anything()
	if len(kinds) == 1 {
		result = props{Type: kinds[0], Nullable: slices.Contains(s.Type, "null")}
		result.Minimum, result.MinLength, result.MinItems = s.Minimum, s.MinLength, s.MinItems
		result.Maximum, result.MaxLength, result.MaxItems = s.Maximum, s.MaxLength, s.MaxItems
		if _, err := regexp.Compile(s.Pattern); err == nil {
			result.Pattern = s.Pattern
		}
	}
	switch result.Description = s.Description; result.Type {
	case "object":
		c.fill(&result, s, values, inside)
	case "array":
		result.Items = &apiextensions.JSONSchemaPropsOrArray{Schema: new(c.convert(s.Items, nil, inside))}
	}
	if s.Const != nil {
		s.Enum = []json.RawMessage{s.Const}
	}
	for _, value := range s.Enum {
		if string(value) != "null" {
			result.Enum = append(result.Enum, apiextensions.JSON{Raw: value})
		}
	}
	if s.Default != nil && string(s.Default) != "null" {
		result.Default = &apiextensions.JSON{Raw: s.Default}
	}
	return result
}

// fill gives an object its properties.
func (c *converter) fill(object *props, s *source, values any, inside []string) {
	extra := s.AdditionalProperties != nil && !s.AdditionalProperties.never
	branches := len(s.PatternProperties)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Then != nil || s.Else != nil
	switch {
	case extra && !branches && len(s.Properties) == 0:
		object.AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: new(c.convert(s.AdditionalProperties, nil, inside))}
		return
	case extra || branches || len(s.Properties) == 0:
		object.XPreserveUnknownFields = new(true)
	}
	given, _ := values.(map[string]any)
	defaults := false
	object.Properties = map[string]props{}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := c.convert(s.Properties[name], given[name], inside)
		if _, has := given[name]; slices.Contains(s.Required, name) && !has && property.Default == nil {
			object.Required = append(object.Required, name)
		}
		object.Properties[name], defaults = property, defaults || property.Default != nil
	}
	if defaults && len(object.Required) == 0 { // or they would apply only where the parent is given
		object.Default = emptyObject()
	}
}
