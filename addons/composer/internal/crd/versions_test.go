package crd

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// The description is written out here because existing CRDs contain it.
const placeholderYAML = "{description: Only other versions of the chart read this., " +
	"nullable: true, x-kubernetes-preserve-unknown-fields: true}"

// The title is written out here for the same reason.
const widenedYAML = "title: Widened for other versions of the chart, x-kubernetes-preserve-unknown-fields: true"

func TestAWidenedSchemaPreservesTheOtherVersionsFields(t *testing.T) {
	const hasA = "{type: object, properties: {a: {type: string}}}"
	const hasB = "{type: object, properties: {b: {type: string}}}"
	const hasBoth = "{type: object, properties: {a: {type: string}, b: " + placeholderYAML + "}}"

	for _, tc := range []struct{ name, schema, other, want string }{
		{name: "a missing property gets a placeholder", schema: hasA, other: hasB, want: hasBoth},
		{
			name:   "an object that Krateo generated can have no properties",
			schema: "{type: object}",
			other:  hasB,
			want:   "{type: object, properties: {b: " + placeholderYAML + "}}",
		},
		{name: "an open object needs no placeholder", schema: openObjectYAML, other: hasB, want: openObjectYAML},
		{
			name:   "an open object in the other version opens this one",
			schema: hasA,
			other:  openObjectYAML,
			want:   "{type: object, properties: {a: {type: string}}, " + widenedYAML + "}",
		},
		{
			name:   "a scalar keeps its bounds and becomes nullable",
			schema: "{type: integer, maximum: 3}",
			other:  "{type: integer, nullable: true}",
			want:   "{type: integer, maximum: 3, nullable: true}",
		},
		{
			name:   "different types accept any value and keep the default",
			schema: "{type: string, default: a}",
			other:  "{type: integer}",
			want:   "{default: a, nullable: true, example: {type: string, default: a}, " + widenedYAML + "}",
		},
		{
			name:   "a map and an object accept any value",
			schema: "{type: object, additionalProperties: {type: string}}",
			other:  hasA,
			want:   "{nullable: true, example: {type: object, additionalProperties: {type: string}}, " + widenedYAML + "}",
		},
		{name: "a placeholder widens nothing", schema: "{type: string}", other: placeholderYAML, want: "{type: string}"},
		{
			name:   "array items are widened",
			schema: "{type: array, items: " + hasA + "}",
			other:  "{type: array, items: " + hasB + "}",
			want:   "{type: array, items: " + hasBoth + "}",
		},
		{
			name:   "map values are widened",
			schema: "{type: object, additionalProperties: " + hasA + "}",
			other:  "{type: object, additionalProperties: " + hasB + "}",
			want:   "{type: object, additionalProperties: " + hasBoth + "}",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			checkProps(t, widen(parseProps(t, tc.schema), parseProps(t, tc.other)), tc.want)
		})
	}
}

func TestEachVersionGetsOnlyItsValues(t *testing.T) {
	generated := generate(t,
		newChart(t, "1.0.0", "{properties: {both: {type: string}, old: {type: string}}}"),
		newChart(t, "2.0.0", "{properties: {both: {type: string}, new: {type: string}}}"))

	for _, tc := range []struct {
		version   string
		wantFound bool
		want      string
	}{
		{version: "v1-0-0", wantFound: true, want: "{both: a, old: b}"},
		{version: "v2-0-0", wantFound: true, want: "{both: a, new: c}"},
		{version: "v3-0-0", want: "{both: a, old: b, new: c}"},
	} {
		t.Run(tc.version, func(t *testing.T) {
			spec := composertest.Map(t, "{both: a, old: b, new: c}")
			if found := PruneByCRD(generated, tc.version, spec); found != tc.wantFound {
				t.Errorf("PruneByCRD returned %t, want %t", found, tc.wantFound)
			}
			if diff := cmp.Diff(composertest.Map(t, tc.want), spec); diff != "" {
				t.Errorf("unexpected spec (-want +got):\n%s", diff)
			}
		})
	}
}

func TestValuesThatTheChartsSchemaDoesNotDefineArePruned(t *testing.T) {
	const hasA = "{properties: {a: {type: string}}}"

	for _, tc := range []struct{ name, schema, spec, want string }{
		{name: "closed object", schema: hasA, spec: "{a: x, b: x}", want: "{a: x}"},
		{name: "open object", schema: "{}", spec: "{a: x, b: [{c: x}]}", want: "{a: x, b: [{c: x}]}"},
		{
			name:   "array items",
			schema: "{properties: {list: {type: array, items: " + hasA + "}}}",
			spec:   "{list: [{a: x, b: x}]}",
			want:   "{list: [{a: x}]}",
		},
		{
			name:   "map values",
			schema: "{additionalProperties: " + hasA + "}",
			spec:   "{key: {a: x, b: x}}",
			want:   "{key: {a: x}}",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			spec := composertest.Map(t, tc.spec)
			testenv.Check(t, PruneByChart(newChart(t, "1.0.0", tc.schema), spec))
			if diff := cmp.Diff(composertest.Map(t, tc.want), spec); diff != "" {
				t.Errorf("unexpected spec (-want +got):\n%s", diff)
			}
		})
	}
}
