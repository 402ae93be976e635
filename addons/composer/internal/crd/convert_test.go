package crd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const (
	anyValueYAML   = "{nullable: true, x-kubernetes-preserve-unknown-fields: true}"
	openObjectYAML = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
)

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	return testenv.Must(yaml.YAMLToJSON([]byte(text)))(t)
}

func parseProps(t *testing.T, text string) props {
	t.Helper()
	var schema props
	testenv.Check(t, yaml.UnmarshalStrict([]byte(text), &schema))
	return schema
}

func checkProps(t *testing.T, got props, want string) {
	t.Helper()
	// Parsing sorts the keys of raw JSON, such as an example, as the API server does.
	got = parseProps(t, string(testenv.Must(yaml.Marshal(got))(t)))
	if diff := cmp.Diff(parseProps(t, want), got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("unexpected schema (-want +got):\n%s", diff)
	}
}

func TestAPropertyBecomesAStructuralSchema(t *testing.T) {
	const definitions = `{
		port: {type: integer, minimum: 1},
		tree: {type: object, properties: {child: {$ref: "#/$defs/tree"}}},
		a/b: {type: boolean},
		list: [{type: number}]}`

	for _, tc := range []struct {
		name     string
		property string
		// values is the chart's value for the property.
		values string
		want   string
	}{
		{
			name:     "bounds, patterns and descriptions are kept",
			property: "{type: string, description: Owner, minLength: 1, maxLength: 5, pattern: ^a}",
			want:     "{type: string, description: Owner, minLength: 1, maxLength: 5, pattern: ^a}",
		},
		{
			name:     "a pattern that Go cannot compile is dropped",
			property: "{type: string, pattern: '(?!a)'}",
			want:     "{type: string}",
		},
		{name: "a type or null is nullable", property: `{type: [string, "null"]}`, want: "{type: string, nullable: true}"},
		{name: "a union accepts any value", property: "{type: [string, integer]}", want: anyValueYAML},
		{name: "the schema true accepts any value", property: "true", want: anyValueYAML},
		{name: "const becomes an enum", property: "{type: string, const: web}", want: "{type: string, enum: [web]}"},
		{
			name:     "null is dropped from enums and defaults",
			property: "{type: string, enum: [a, null], default: null}",
			want:     "{type: string, enum: [a]}",
		},
		{
			name:     "uniqueItems is left to Helm",
			property: "{type: array, uniqueItems: true, items: {type: string}}",
			want:     "{type: array, items: {type: string}}",
		},
		{
			name:     "a tuple accepts any items",
			property: "{type: array, items: [{type: string}]}",
			want:     "{type: array, items: " + anyValueYAML + "}",
		},
		{name: "a reference is inlined", property: `{$ref: "#/$defs/port"}`, want: "{type: integer, minimum: 1}"},
		{name: "a reference can escape a slash", property: `{$ref: "#/$defs/a~1b"}`, want: "{type: boolean}"},
		{name: "a reference can index an array", property: `{$ref: "#/$defs/list/0"}`, want: "{type: number}"},
		{
			name:     "a bound next to a reference wins",
			property: `{$ref: "#/$defs/port", minimum: 1024}`,
			want:     "{type: integer, minimum: 1024}",
		},
		{
			name:     "a cycle accepts any value where it repeats",
			property: `{$ref: "#/$defs/tree"}`,
			want:     "{type: object, properties: {child: " + anyValueYAML + "}}",
		},
		{
			name:     "allOf is merged for each property",
			property: "{allOf: [{properties: {a: {type: string}}}, {properties: {a: {maxLength: 5}}}]}",
			want:     "{type: object, properties: {a: {type: string, maxLength: 5}}}",
		},
		{name: "an object without properties preserves every field", property: "{type: object}", want: openObjectYAML},
		{
			name:     "additionalProperties alone makes a map",
			property: "{type: object, additionalProperties: {type: string}}",
			want:     "{type: object, additionalProperties: {type: string}}",
		},
		{
			name:     "additionalProperties next to properties preserves unknown fields",
			property: "{properties: {a: {type: string}}, additionalProperties: true}",
			want:     "{type: object, properties: {a: {type: string}}, x-kubernetes-preserve-unknown-fields: true}",
		},
		{
			name:     "branches preserve unknown fields",
			property: "{properties: {a: {type: string}}, oneOf: [{required: [b]}]}",
			want:     "{type: object, properties: {a: {type: string}}, x-kubernetes-preserve-unknown-fields: true}",
		},
		{
			name:     "a default gives its parent a default",
			property: "{properties: {a: {type: integer, default: 80}}}",
			want:     "{type: object, default: {}, properties: {a: {type: integer, default: 80}}}",
		},
		{
			name:     "a parent keeps the default that it declares",
			property: "{default: {a: 1}, properties: {a: {type: integer, default: 80}}}",
			want:     "{type: object, default: {a: 1}, properties: {a: {type: integer, default: 80}}}",
		},
		{
			name:     "a property is required only without a default and a chart value",
			property: "{required: [a, b, c], properties: {a: {type: string}, b: {type: string}, c: {type: string, default: x}}}",
			values:   "{b: set}",
			want: "{type: object, required: [a], " +
				"properties: {a: {type: string}, b: {type: string}, c: {type: string, default: x}}}",
		},
		{name: "the required flag of draft 3 is ignored", property: "{type: string, required: true}", want: "{type: string}"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			document := toJSON(t, "{$defs: "+definitions+", properties: {field: "+tc.property+"}}")
			values := composertest.Map(t, "field: "+tc.values)

			spec := testenv.Must(convertSchema(document, values))(t)
			checkProps(t, spec.Properties["field"], tc.want)
		})
	}
}

func TestASchemaMayStartWithAByteOrderMark(t *testing.T) {
	spec := testenv.Must(convertSchema([]byte(byteOrderMark+"{}"), nil))(t)
	checkProps(t, spec, "{type: object, default: {}, x-kubernetes-preserve-unknown-fields: true}")
}

func TestASchemaThatExpandsExponentiallyIsRejected(t *testing.T) {
	definitions := []string{"d20: {type: string}"}
	for level := range 20 {
		next := fmt.Sprintf(`{$ref: "#/$defs/d%d"}`, level+1)
		definitions = append(definitions, fmt.Sprintf("d%d: {properties: {a: %s, b: %s}}", level, next, next))
	}
	document := toJSON(t, `{$ref: "#/$defs/d0", $defs: {`+strings.Join(definitions, ", ")+"}}")

	_, err := convertSchema(document, nil)
	composertest.CheckError(t, err, "over 20000 nodes")
}
