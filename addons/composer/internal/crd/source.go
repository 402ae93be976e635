package crd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// source is the part of a JSON Schema that a CRD can say, or that decides its shape.
type source struct {
	Ref                  string             `json:"$ref"`
	Type                 types              `json:"type"`
	Description          string             `json:"description"`
	Default              json.RawMessage    `json:"default"`
	Const                json.RawMessage    `json:"const"`
	Enum                 []json.RawMessage  `json:"enum"`
	Properties           map[string]*source `json:"properties"`
	PatternProperties    map[string]*source `json:"patternProperties"`
	AdditionalProperties *source            `json:"additionalProperties"`
	Required             names              `json:"required"`
	Items                *source            `json:"items"`
	AllOf                []*source          `json:"allOf"`
	AnyOf                []*source          `json:"anyOf"`
	OneOf                []*source          `json:"oneOf"`
	Then                 *source            `json:"then"`
	Else                 *source            `json:"else"`
	Pattern              string             `json:"pattern"`
	Minimum              *float64           `json:"minimum"`
	Maximum              *float64           `json:"maximum"`
	MinLength            *int64             `json:"minLength"`
	MaxLength            *int64             `json:"maxLength"`
	MinItems             *int64             `json:"minItems"`
	MaxItems             *int64             `json:"maxItems"`

	// never is the schema false.
	never bool
}

// UnmarshalJSON reads true, and a tuple's list of items, as a schema that allows anything.
func (s *source) UnmarshalJSON(data []byte) error {
	type plain source
	if s.never = string(data) == "false"; data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

// types is one name or a list.
type types []string

func (t *types) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// names passes over draft 3's `"required": true`.
type names []string

func (n *names) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return nil
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// outside matches a reference to another document, anywhere in a schema. Helm would read that URL or file.
var outside = regexp.MustCompile(`"\$(ref|dynamicRef|recursiveRef)"\s*:\s*("[^#"][^"]*")`)

func checkRefs(c *chart.Chart) (err error) {
	if found := outside.FindSubmatch(c.Schema); found != nil {
		return notLocal(string(found[2]))
	}
	for _, dependency := range c.Dependencies() {
		err = errors.Join(err, checkRefs(dependency))
	}
	return err
}

func notLocal(ref string) error {
	return fmt.Errorf("the $ref %.200s is not a pointer into the same file: inline what it refers to", ref)
}

// lookup follows a reference.
func lookup(document json.RawMessage, ref string) (*source, error) {
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil, notLocal(ref)
	}
	for _, token := range strings.Split(pointer, "/")[1:] {
		var (
			object map[string]json.RawMessage
			list   []json.RawMessage
		)
		if index, err := strconv.Atoi(token); err == nil && json.Unmarshal(document, &list) == nil && index >= 0 && index < len(list) {
			document = list[index]
			continue
		}
		_ = json.Unmarshal(document, &object) // it then lacks the token
		if document = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]; document == nil {
			return nil, fmt.Errorf("the $ref %.200q leads to nothing", ref)
		}
	}
	var found source
	return &found, json.Unmarshal(document, &found)
}

// merge adds what other says. Where both give a bound it keeps its own, and Helm checks the other.
func (s *source) merge(other *source) {
	both := func(a, b *source) *source {
		if a == nil || b == nil {
			return cmp.Or(a, b)
		}
		return &source{AllOf: []*source{a, b}, never: a.never || b.never}
	}
	properties := map[string]*source{}
	maps.Copy(properties, s.Properties)
	for name, property := range other.Properties {
		properties[name] = both(properties[name], property)
	}
	s.Properties, s.Items, s.AdditionalProperties = properties, both(s.Items, other.Items), both(s.AdditionalProperties, other.AdditionalProperties)
	s.Required, s.AnyOf, s.OneOf = slices.Concat(s.Required, other.Required), slices.Concat(s.AnyOf, other.AnyOf), slices.Concat(s.OneOf, other.OneOf)
	s.Type, s.Enum, s.Default, s.Const = either(s.Type, other.Type), either(s.Enum, other.Enum), either(s.Default, other.Default), either(s.Const, other.Const)
	s.Description, s.Pattern, s.Then, s.Else = cmp.Or(s.Description, other.Description), cmp.Or(s.Pattern, other.Pattern), cmp.Or(s.Then, other.Then), cmp.Or(s.Else, other.Else)
	s.Minimum, s.MinLength, s.MinItems = cmp.Or(s.Minimum, other.Minimum), cmp.Or(s.MinLength, other.MinLength), cmp.Or(s.MinItems, other.MinItems)
	s.Maximum, s.MaxLength, s.MaxItems = cmp.Or(s.Maximum, other.Maximum), cmp.Or(s.MaxLength, other.MaxLength), cmp.Or(s.MaxItems, other.MaxItems)
	if len(s.PatternProperties) == 0 {
		s.PatternProperties = other.PatternProperties
	}
}

func either[S ~[]E, E any](first, second S) S {
	if len(first) > 0 {
		return first
	}
	return second
}
