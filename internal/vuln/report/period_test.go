package report

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/schema"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// rolledBack has one digest in three periods. The finding leaves out the one in dev, as if an exception covered it.
func rolledBack() *catalogapi.FindingsResult {
	ran := func(namespace string, period catalogapi.Period) catalogapi.Image {
		image := imageIn("reg.test/shop:1", namespace)
		image.Workloads[0].Containers, image.Workloads[0].Period = []string{"app"}, &period
		return image
	}
	result := someFindings()
	result.Time = &catalogapi.TimeRange{From: now.AddDate(0, 0, -1), To: now}
	result.Images = []catalogapi.Image{
		ran("prod", catalogapi.Period{From: now.Add(-3 * time.Hour), To: now.Add(-2 * time.Hour), EndUnknown: true}),
		ran("dev", catalogapi.Period{From: now}),
		ran("prod", catalogapi.Period{From: now.Add(-time.Hour)}),
	}
	result.Findings = result.Findings[:1]
	result.Findings[0].In = []catalogapi.Occurrence{{Image: 0, FirstSeen: now}, {Image: 2}}
	return result
}

func TestSARIFHasOneResultForAllPeriodsOfAnImage(t *testing.T) {
	log := SARIF(rolledBack(), "v1")
	testenv.Check(t, log.Validate())
	results := log.Runs[0].Results
	if len(results) != 1 || len(results[0].Locations[0].LogicalLocations) != 1 {
		t.Fatalf("want one result in one workload, got %s", testenv.Must(json.Marshal(results))(t))
	}

	text := string(testenv.Must(json.Marshal(log))(t))
	for _, want := range []string{
		`"time":{"from":"2026-01-01T03:04:05Z","to":"2026-01-02T03:04:05Z"}`,
		`"firstSeen":"2026-01-02T03:04:05Z"`,
		`"to":"2026-01-02T01:04:05Z","endUnknown":true},` +
			`{"workload":"prod/Deployment/shop","container":"app","from":"2026-01-02T02:04:05Z"}]`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("want %s in %s", want, text)
		}
	}
}

func TestCycloneDXHasOneComponentForAllPeriodsOfAnImage(t *testing.T) {
	bom := CycloneDX(rolledBack(), "v1", now)
	if len(*bom.Components) != 1 || len(*(*bom.Vulnerabilities)[0].Affects) != 1 {
		t.Fatalf("want one image that is affected once, got %s", testenv.Must(json.Marshal(bom))(t))
	}

	var got []string
	for _, p := range append(*(*bom.Components)[0].Properties, (*bom.Metadata.Properties)[3:5]...) {
		got = append(got, strings.TrimPrefix(p.Name, "stocktake:")+"="+p.Value)
	}
	want := []string{
		"platform=", "workload=prod/Deployment/shop", "workload=dev/Deployment/shop",
		"period=prod/Deployment/shop app 2026-01-02T00:04:05Z/2026-01-02T01:04:05Z endUnknown",
		"period=dev/Deployment/shop app 2026-01-02T03:04:05Z/..",
		"period=prod/Deployment/shop app 2026-01-02T02:04:05Z/..",
		"owner=payments", "time:from=2026-01-01T03:04:05Z", "time:to=2026-01-02T03:04:05Z",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	schema.ExpectSBOM(t, kusari.FormatCycloneDX, testenv.Must(json.Marshal(bom))(t))
}
