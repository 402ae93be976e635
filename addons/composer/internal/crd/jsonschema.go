package crd

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// jsonSchema is a node of a values.schema.json. It has only the keywords that a CRD can express,
// and the keywords that determine which fields an object can have.
type jsonSchema struct {
	Ref                  string                 `json:"$ref"`
	Type                 typeList               `json:"type"`
	Description          string                 `json:"description"`
	Default              json.RawMessage        `json:"default"`
	Const                json.RawMessage        `json:"const"`
	Enum                 []json.RawMessage      `json:"enum"`
	Properties           map[string]*jsonSchema `json:"properties"`
	PatternProperties    map[string]*jsonSchema `json:"patternProperties"`
	AdditionalProperties *jsonSchema            `json:"additionalProperties"`
	Required             requiredList           `json:"required"`
	Items                *jsonSchema            `json:"items"`
	AllOf                []*jsonSchema          `json:"allOf"`
	AnyOf                []*jsonSchema          `json:"anyOf"`
	OneOf                []*jsonSchema          `json:"oneOf"`
	Then                 *jsonSchema            `json:"then"`
	Else                 *jsonSchema            `json:"else"`
	Pattern              string                 `json:"pattern"`
	Minimum              *float64               `json:"minimum"`
	Maximum              *float64               `json:"maximum"`
	MinLength            *int64                 `json:"minLength"`
	MaxLength            *int64                 `json:"maxLength"`
	MinItems             *int64                 `json:"minItems"`
	MaxItems             *int64                 `json:"maxItems"`

	// isFalse is true for the boolean schema `false`, which accepts no value.
	isFalse bool
}

// UnmarshalJSON reads the boolean schema `true`, and the list of item schemas of a tuple, as an empty schema.
func (s *jsonSchema) UnmarshalJSON(data []byte) error {
	s.isFalse = string(data) == "false"
	if data[0] != '{' {
		return nil
	}
	type withoutMethods jsonSchema
	return json.Unmarshal(data, (*withoutMethods)(s))
}

// typeList is the value of the "type" keyword, which is either one name or a list of names.
type typeList []string

func (t *typeList) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// requiredList is the value of the "required" keyword. It ignores the boolean form of JSON Schema draft 3.
type requiredList []string

func (r *requiredList) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return nil
	}
	return json.Unmarshal(data, (*[]string)(r))
}

// hasConditionalProperties reports whether patterns or branches may define properties that Properties does not list.
func (s *jsonSchema) hasConditionalProperties() bool {
	return len(s.PatternProperties) > 0 || len(s.AnyOf) > 0 || len(s.OneOf) > 0 || s.Then != nil || s.Else != nil
}

// merge adds the constraints of other to s. If both set the same bound, s keeps its value,
// and only the validation against the full schema enforces the other value.
func (s *jsonSchema) merge(other *jsonSchema) {
	// s is a shallow copy of a node that other references may share, so its map must not be changed in place.
	properties := map[string]*jsonSchema{}
	maps.Copy(properties, s.Properties)
	for name, property := range other.Properties {
		properties[name] = allOf(properties[name], property)
	}
	s.Properties = properties
	s.Items = allOf(s.Items, other.Items)
	s.AdditionalProperties = allOf(s.AdditionalProperties, other.AdditionalProperties)

	s.Required = slices.Concat(s.Required, other.Required)
	s.AnyOf = slices.Concat(s.AnyOf, other.AnyOf)
	s.OneOf = slices.Concat(s.OneOf, other.OneOf)

	s.Type = firstNonEmpty(s.Type, other.Type)
	s.Enum = firstNonEmpty(s.Enum, other.Enum)
	s.Default = firstNonEmpty(s.Default, other.Default)
	s.Const = firstNonEmpty(s.Const, other.Const)
	s.Description = cmp.Or(s.Description, other.Description)
	s.Pattern = cmp.Or(s.Pattern, other.Pattern)
	s.Then = cmp.Or(s.Then, other.Then)
	s.Else = cmp.Or(s.Else, other.Else)
	s.Minimum = cmp.Or(s.Minimum, other.Minimum)
	s.Maximum = cmp.Or(s.Maximum, other.Maximum)
	s.MinLength = cmp.Or(s.MinLength, other.MinLength)
	s.MaxLength = cmp.Or(s.MaxLength, other.MaxLength)
	s.MinItems = cmp.Or(s.MinItems, other.MinItems)
	s.MaxItems = cmp.Or(s.MaxItems, other.MaxItems)
	if len(s.PatternProperties) == 0 {
		s.PatternProperties = other.PatternProperties
	}
}

// allOf returns a schema that requires both a and b. Either may be nil.
func allOf(a, b *jsonSchema) *jsonSchema {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &jsonSchema{AllOf: []*jsonSchema{a, b}, isFalse: a.isFalse || b.isFalse}
}

func firstNonEmpty[S ~[]E, E any](first, second S) S {
	if len(first) > 0 {
		return first
	}
	return second
}
