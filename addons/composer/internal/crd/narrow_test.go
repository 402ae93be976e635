package crd

import (
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestNarrowKeepsOnlyTheWideningThatIsNeeded(t *testing.T) {
	const (
		hasA    = "{type: object, properties: {a: {type: string}}}"
		hasB    = "{type: object, properties: {b: {type: string}}}"
		hasBoth = "{type: object, properties: {a: {type: string}, b: " + placeholderYAML + "}}"
		text    = "{type: string}"
	)
	listOf := func(schema string) string { return "{type: array, items: " + schema + "}" }
	mapOf := func(schema string) string { return "{type: object, additionalProperties: " + schema + "}" }

	// Each schema and the instance's value are those of the field x.
	for _, tc := range []struct {
		name, former, current, value, want string
		formerIsServed                     bool
	}{
		{name: "a removed property", former: hasB, current: hasA, value: "{a: v}", want: hasA},
		{name: "an object that was open", former: "{type: object}", current: hasA, value: "{}", want: hasA},
		{name: "a changed type", former: text, current: hasA, value: "{a: v}", want: hasA},
		{name: "in a list", former: listOf(hasB), current: listOf(hasA), value: "[{a: v}]", want: listOf(hasA)},
		{name: "in a map", former: mapOf(hasB), current: mapOf(hasA), value: "{k: {a: v}}", want: mapOf(hasA)},
		{name: "a served version", former: hasB, formerIsServed: true, current: hasA, value: "{}", want: hasBoth},
		{name: "an instance's value", former: hasB, current: hasA, value: "{b: v}", want: hasBoth},
		{name: "a value of an open object", former: "{type: object}", current: hasA, value: "{b: v}", want: hasBoth},
		{name: "a value in a list", former: listOf(hasB), current: listOf(hasA), value: "[{b: v}]", want: listOf(hasBoth)},
		{name: "a value in a map", former: mapOf(hasB), current: mapOf(hasA), value: "{k: {b: v}}", want: mapOf(hasBoth)},
		{name: "a null", former: "{}", current: text, value: "null", want: "{type: string, nullable: true}"},
		{
			name: "a value of the former type", former: hasB, current: text, value: "{b: v}",
			want: "{nullable: true, example: {type: string}, " + widenedYAML + "}",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			chartWith := func(version, x string) *chart.Chart { return newChart(t, version, "{properties: {x: "+x+"}}") }
			current := chartWith("2.0.0", tc.current)
			generated := generate(t, chartWith("1.0.0", tc.former), current)
			if !tc.formerIsServed {
				testenv.Check(t, Update(generated, current, nil, nil))
			}

			Narrow(generated, []map[string]any{composertest.Map(t, "{x: "+tc.value+"}")})
			testenv.Check(t, Update(generated, current, []string{"v1-0-0"}, nil))
			versions := generated.Spec.Versions
			checkProps(t, specOf(versions[len(versions)-1]).Properties["x"], tc.want)
		})
	}
}
