package crd

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestLostValuesAreNamed(t *testing.T) {
	const (
		hasA      = "{properties: {a: {}}}"
		hasB      = "{properties: {b: {}}}"
		defaultsB = "{properties: {b: {type: integer, default: 3}}}"
		openA     = "{properties: {a: {}}, additionalProperties: true}"
		openB     = "{properties: {b: {}}, additionalProperties: true}"
	)
	listOf := func(items string) string { return "{properties: {list: {type: array, items: " + items + "}}}" }

	// other is the schema of a further version that the CRD serves.
	for _, tc := range []struct{ name, from, to, other, values, spec, want string }{
		{name: "the same schema", from: hasA, to: hasA, values: "a: 1", spec: "a: 2"},
		{name: "a removed value", from: hasA, to: hasA, values: "a: 1", spec: "{}"},
		{
			name: "a renamed object", from: hasA, to: hasB,
			values: "a: {p: 1, q: false}", spec: "a: {p: 1, q: false}", want: "spec.a.p spec.a.q",
		},
		{name: "the spec follows the rename", from: hasA, to: hasB, values: "a: 1", spec: "b: 1"},
		{name: "the spec has both names", from: hasA, to: hasB, values: "a: 1", spec: "{a: 1, b: 1}", want: "spec.a"},
		{name: "an empty object holds no value", from: hasA, to: hasB, values: "a: {}", spec: "a: {}"},
		{name: "an empty list is a value", from: hasA, to: hasB, values: "a: []", spec: "a: []", want: "spec.a"},
		{name: "a value that is already unused", from: hasB, to: hasB, values: "b: 1", spec: "{a: 1, b: 2}"},
		{
			name: "a field of a list's items", from: listOf(hasA), to: listOf(hasB),
			values: "list: [{a: 1}]", spec: "list: [{}, {a: 1}]", want: "spec.list.a",
		},
		{name: "a rename in an open schema", from: openA, to: openB, values: "a: 1", spec: "a: 1", want: "spec.a"},
		{name: "a value that an open schema never named", from: openA, to: openB, values: "c: 1", spec: "c: 1"},
		{name: "a schema that names nothing", from: hasA, to: "{}", values: "a: 1", spec: "a: 1"},
		{name: "a rename ahead of the chart", from: hasA, to: hasA, values: "a: 1", spec: "b: 1", want: "spec.b"},
		{name: "another version's default", from: hasA, to: hasA, other: defaultsB, values: "a: 1", spec: "b: 3"},
		{name: "a default that is in use", from: defaultsB, to: hasA, values: "b: 3", spec: "b: 3", want: "spec.b"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			change := Change{
				FromValues: composertest.Map(t, tc.values),
				FromChart:  newChart(t, "1.0.0", tc.from),
				Spec:       composertest.Map(t, tc.spec),
				ToChart:    newChart(t, "2.0.0", tc.to),
			}
			change.CRD = generate(t, change.FromChart, change.ToChart)
			if tc.other != "" {
				change.CRD = generate(t, change.FromChart, change.ToChart, newChart(t, "3.0.0", tc.other))
			}

			lost := testenv.Must(change.LostValues())(t)
			if got := strings.Join(sets.List(lost), " "); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
