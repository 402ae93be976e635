package instance

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// A different encoding would upgrade every release when the composer is updated.
func TestTheInputsDigestIsStableAndIgnoresTheChartsLocation(t *testing.T) {
	in := inputs{
		Chart:       v1alpha1.ChartVersion{Chart: v1alpha1.Chart{URL: "anywhere", Version: "1.0.0"}, Digest: "sha256:a"},
		Spec:        map[string]any{"size": int64(3)},
		Globals:     map[string]any{"compositionName": "shop"},
		Permissions: v1alpha1.Permissions{Lookups: []v1alpha1.ObjectRule{{Kind: "Secret"}}},
		KindGlobals: map[string]any{"compositionKind": "Shop"},
	}
	const encoded = `{"Chart":{"url":"","digest":"sha256:a"},"Spec":{"size":3},` +
		`"Globals":{"compositionName":"shop"},"Permissions":{"lookups":[{"kind":"Secret"}]}}`

	want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(encoded)))
	if got := in.digest(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASpecCannotOverrideTheComposersGlobals(t *testing.T) {
	for _, tc := range []struct{ name, spec, want string }{
		{name: "no spec", want: "{global: {id: real}}"},
		{name: "other globals", spec: "{a: 1, global: {id: forged, b: 2}}", want: "{a: 1, global: {id: real, b: 2}}"},
		{name: "global is not a map", spec: "{global: text}", want: "{global: {id: real}}"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			spec := composertest.Map(t, tc.spec)

			got := withGlobals(spec, map[string]any{"id": "real"})
			if diff := cmp.Diff(composertest.Map(t, tc.want), got); diff != "" {
				t.Errorf("unexpected values (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(composertest.Map(t, tc.spec), spec); diff != "" {
				t.Errorf("the spec was modified (-before +after):\n%s", diff)
			}
		})
	}
}

func TestValuesAreValidatedWithOrWithoutTheGlobals(t *testing.T) {
	for _, tc := range []struct {
		name       string
		schema     string
		wantReason reasons.Reason
	}{
		{name: "the schema requires globals", schema: `{"required": ["global"]}`},
		{
			name:   "the schema requires the kind's globals",
			schema: `{"required": ["global"], "properties": {"global": {"required": ["kind"]}}}`,
		},
		{
			name:   "the schema allows only the instance's globals",
			schema: `{"required": ["global"], "properties": {"global": {"maxProperties": 1}}}`,
		},
		{name: "the schema forbids globals", schema: `{"additionalProperties": false, "properties": {"tags": {}}}`},
		{
			name:       "a constraint that a CRD cannot express",
			schema:     `{"properties": {"tags": {"uniqueItems": true}}}`,
			wantReason: reasons.InvalidSpec,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			load := func() (*chart.Chart, error) {
				c := composertest.Chart()
				c.Schema = []byte(tc.schema)
				return c, nil
			}
			in := inputs{
				Spec:        composertest.Map(t, "tags: [a, a]"),
				Globals:     map[string]any{"id": "real"},
				KindGlobals: map[string]any{"kind": "Shop"},
			}

			composertest.CheckReason(t, validateValues(load, in), tc.wantReason)
		})
	}
}
