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

// props is a structural schema, which is the subset of JSON Schema that a CRD accepts.
type props = apiextensions.JSONSchemaProps

// maxNodes limits the converted schema, because inlining references can expand a small file exponentially.
const maxNodes = 20000

const byteOrderMark = "\ufeff"

// converter turns a values.schema.json into a structural schema. It drops the constraints that a CRD cannot
// express. They still apply, because the values are validated against the file before each install or upgrade.
type converter struct {
	document json.RawMessage
	// resolved caches the target of each $ref.
	resolved map[string]*jsonSchema
	nodes    int
	err      error
}

// convertSchema converts a values.schema.json. A property that is set in chartValues is not required of an instance.
func convertSchema(document []byte, chartValues map[string]any) (props, error) {
	c := converter{
		document: bytes.TrimPrefix(document, []byte(byteOrderMark)),
		resolved: map[string]*jsonSchema{},
	}
	var root jsonSchema
	if err := json.Unmarshal(c.document, &root); err != nil {
		return props{}, err
	}
	root.Type = typeList{"object"}

	spec := c.convert(&root, chartValues, []string{"#"})
	if len(spec.Required) == 0 {
		spec.Default = emptyObject()
	}
	return spec, c.err
}

// anyValue returns a schema that accepts and preserves every value.
func anyValue() props { return props{XPreserveUnknownFields: new(true), Nullable: true} }

func emptyObject() *apiextensions.JSON { return &apiextensions.JSON{Raw: []byte("{}")} }

// convert converts one node. chartValues is the matching part of values.yaml, and refPath lists the
// references that were followed to reach the node.
func (c *converter) convert(node *jsonSchema, chartValues any, refPath []string) props {
	node, refPath = c.flatten(node, refPath)
	if node == nil {
		return anyValue()
	}

	result := typeAndBounds(node)
	result.Description = node.Description
	result.Enum = enumOf(node)
	if node.Default != nil && !isNull(node.Default) {
		result.Default = &apiextensions.JSON{Raw: node.Default}
	}

	switch result.Type {
	case "object":
		c.convertObject(&result, node, chartValues, refPath)
	case "array":
		items := c.convert(node.Items, nil, refPath)
		result.Items = &apiextensions.JSONSchemaPropsOrArray{Schema: &items}
	}
	return result
}

// flatten inlines the node's $ref and merges its allOf. It returns the result, and refPath extended by the
// references that it followed. The result is nil if the references form a cycle or the conversion has failed.
func (c *converter) flatten(node *jsonSchema, refPath []string) (*jsonSchema, []string) {
	c.nodes++
	if c.nodes > maxNodes && c.err == nil {
		c.err = fmt.Errorf("the schema has over %d nodes once its references are inlined", maxNodes)
	}
	if node == nil || c.err != nil || slices.Contains(refPath, node.Ref) {
		return nil, nil
	}

	parts := node.AllOf
	if node.Ref != "" {
		refPath = slices.Concat(refPath, []string{node.Ref})
		parts = slices.Concat(parts, []*jsonSchema{c.resolve(node.Ref)})
	}

	merged := *node
	followed := refPath
	for _, part := range parts {
		flatPart, partPath := c.flatten(part, refPath)
		if flatPart == nil {
			return nil, nil
		}
		merged.merge(flatPart)
		followed = slices.Concat(followed, partPath[len(refPath):])
	}
	return &merged, followed
}

func (c *converter) resolve(ref string) *jsonSchema {
	if c.resolved[ref] == nil {
		target, err := resolveRef(c.document, ref)
		c.resolved[ref] = target
		c.err = errors.Join(c.err, err)
	}
	return c.resolved[ref]
}

// typeAndBounds converts the type and its validations. A node with no type, or with several, accepts any value.
func typeAndBounds(node *jsonSchema) props {
	types := slices.DeleteFunc(slices.Clone(node.Type), func(name string) bool { return name == "null" })
	if len(node.Type) == 0 && len(node.Properties) > 0 {
		types = typeList{"object"}
	}
	if len(types) != 1 {
		return anyValue()
	}

	result := props{
		Type:      types[0],
		Nullable:  slices.Contains(node.Type, "null"),
		Minimum:   node.Minimum,
		Maximum:   node.Maximum,
		MinLength: node.MinLength,
		MaxLength: node.MaxLength,
		MinItems:  node.MinItems,
		MaxItems:  node.MaxItems,
	}
	// The API server rejects a CRD that has a pattern which Go cannot compile.
	if _, err := regexp.Compile(node.Pattern); err == nil {
		result.Pattern = node.Pattern
	}
	return result
}

func enumOf(node *jsonSchema) []apiextensions.JSON {
	values := node.Enum
	if node.Const != nil {
		values = []json.RawMessage{node.Const}
	}

	var enum []apiextensions.JSON
	for _, value := range values {
		if !isNull(value) {
			enum = append(enum, apiextensions.JSON{Raw: value})
		}
	}
	return enum
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }

// convertObject converts a node to a map with one value schema, or else to an object with named properties.
func (c *converter) convertObject(object *props, node *jsonSchema, chartValues any, refPath []string) {
	allowsAdditional := node.AdditionalProperties != nil && !node.AdditionalProperties.isFalse
	conditional := node.hasConditionalProperties()
	noProperties := len(node.Properties) == 0

	if allowsAdditional && noProperties && !conditional {
		values := c.convert(node.AdditionalProperties, nil, refPath)
		object.AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: &values}
		return
	}
	if allowsAdditional || noProperties || conditional {
		object.XPreserveUnknownFields = new(true)
	}
	c.convertProperties(object, node, chartValues, refPath)
}

func (c *converter) convertProperties(object *props, node *jsonSchema, chartValues any, refPath []string) {
	values, _ := chartValues.(map[string]any)
	hasDefaults := false

	object.Properties = map[string]props{}
	for _, name := range slices.Sorted(maps.Keys(node.Properties)) {
		value, setByChart := values[name]
		property := c.convert(node.Properties[name], value, refPath)
		object.Properties[name] = property

		if property.Default != nil {
			hasDefaults = true
		} else if slices.Contains(node.Required, name) && !setByChart {
			object.Required = append(object.Required, name)
		}
	}

	// The API server applies a property's default only if the parent exists, so the parent needs a default too.
	// A default that the schema gives for the parent takes precedence.
	if hasDefaults && len(object.Required) == 0 && object.Default == nil {
		object.Default = emptyObject()
	}
}
