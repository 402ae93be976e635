package crd

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func newChart(t *testing.T, version, schema string) *chart.Chart {
	t.Helper()
	c := composertest.Chart()
	c.Metadata.Version = version
	c.Schema = toJSON(t, schema)
	return c
}

// generate returns a CRD that serves every one of the charts.
func generate(t *testing.T, charts ...*chart.Chart) *apiextensions.CustomResourceDefinition {
	t.Helper()
	generated := &apiextensions.CustomResourceDefinition{}
	var keep []string
	for _, c := range charts {
		testenv.Check(t, Update(generated, c, keep, nil))
		keep = append(keep, v1alpha1.APIVersionOf(c.Metadata.Version))
	}
	return generated
}

func TestTheKindIsTheChartNameInPascalCase(t *testing.T) {
	for _, tc := range []struct{ chart, wantKind, wantPlural string }{
		{chart: "team-scan", wantKind: "TeamScan", wantPlural: "teamscans"},
		{chart: "network_policy", wantKind: "NetworkPolicy", wantPlural: "networkpolicies"},
		{chart: "s3.bucket", wantKind: "S3Bucket", wantPlural: "s3buckets"},
	} {
		if got := Names(tc.chart); got.Kind != tc.wantKind || got.Plural != tc.wantPlural {
			t.Errorf("Names(%q) = %+v, want %s and %s", tc.chart, got, tc.wantKind, tc.wantPlural)
		}
	}
}

func TestAnUnusableSchemaMakesTheChartInvalid(t *testing.T) {
	otherFile := `{"$ref": "file://` + t.TempDir() + `/other.json"}`

	for _, tc := range []struct{ name, schema, dependencySchema, wantErr string }{
		{name: "missing", wantErr: "has no values.schema.json"},
		{name: "malformed", schema: "{", wantErr: "cannot be used"},
		{
			name:    "reference to another file",
			schema:  `{"properties": {"a": ` + otherFile + `}}`,
			wantErr: "not a pointer into the same file",
		},
		{
			name:    "reference to another file under a keyword that only Helm reads",
			schema:  `{"if": ` + otherFile + `}`,
			wantErr: "not a pointer into the same file",
		},
		{
			name:             "reference to another file in a dependency",
			schema:           "{}",
			dependencySchema: otherFile,
			wantErr:          "not a pointer into the same file",
		},
		{name: "dangling reference", schema: `{"$ref": "#/$defs/absent"}`, wantErr: "does not exist"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dependency := composertest.Chart()
			dependency.Schema = []byte(tc.dependencySchema)
			c := composertest.Chart()
			c.Schema = []byte(tc.schema)
			c.AddDependency(dependency)

			err := Update(&apiextensions.CustomResourceDefinition{}, c, nil, nil)
			composertest.CheckReason(t, err, reasons.InvalidChart)
			composertest.CheckError(t, err, tc.wantErr)
		})
	}
}

func TestUpdateServesTheKeptVersionsAndStoresAnUnservedOne(t *testing.T) {
	generated := generate(t, newChart(t, "1.0.0", "{}"), newChart(t, "1.1.0", "{}"))
	testenv.Check(t, Update(generated, newChart(t, "2.0.0", "{}"), []string{"v1-1-0", "v2-0-0"}, nil))

	type summary struct {
		Name            string
		Served, Storage bool
	}
	var got []summary
	for _, version := range generated.Spec.Versions {
		got = append(got, summary{Name: version.Name, Served: version.Served, Storage: version.Storage})
	}
	want := []summary{{Name: "vacuum", Storage: true}, {Name: "v1-1-0", Served: true}, {Name: "v2-0-0", Served: true}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("unexpected versions (-want +got):\n%s", diff)
	}
}

func TestSpecIsRequiredOnlyIfOneOfItsPropertiesIs(t *testing.T) {
	for _, tc := range []struct {
		schema string
		want   []string
	}{
		{schema: "{properties: {a: {type: string}}}"},
		{schema: "{properties: {a: {type: string}}, required: [a]}", want: []string{"spec"}},
	} {
		served := generate(t, newChart(t, "1.0.0", tc.schema)).Spec.Versions[1]
		if diff := cmp.Diff(tc.want, served.Schema.OpenAPIV3Schema.Required); diff != "" {
			t.Errorf("%s: unexpected required fields (-want +got):\n%s", tc.schema, diff)
		}
	}
}

func TestOnlyValidScalarFieldsBecomePrinterColumns(t *testing.T) {
	columns := printerColumns([]v1alpha1.StatusField{
		{ForPath: "pods.ready", Type: "integer"},
		{ForPath: "untyped"},
		{ForPath: "list", Type: "array"},
		{ForPath: "digest", Type: "string"},
	})

	want := []column{
		{Name: "Ready", Type: "string", JSONPath: `.status.conditions[?(@.type=="Ready")].status`},
		{Name: "Sync", Type: "string", JSONPath: `.status.conditions[?(@.type=="Synced")].reason`},
		{Name: "Chart", Type: "string", JSONPath: ".status.helmChartVersion"},
		{Name: "ready", Type: "integer", JSONPath: ".status.pods.ready"},
		{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"},
	}
	if diff := cmp.Diff(want, columns); diff != "" {
		t.Errorf("unexpected columns (-want +got):\n%s", diff)
	}
}
