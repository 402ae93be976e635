package scanspec

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestAScanWithOnlyATargetRunsDailyOnTheBuiltInStore(t *testing.T) {
	parsed, problem := Parse(&kusari.NamespaceScanSpec{Target: kusari.Target{AllNamespaces: true}})
	if problem != nil {
		t.Fatal(problem)
	}
	builtIn := output.Destination{Type: kusari.OutputCatalog, Root: output.CatalogRoot}
	if parsed.Output != builtIn || parsed.Format != kusari.FormatCycloneDX {
		t.Errorf("it stores %s in %+v", parsed.Format, parsed.Output)
	}
	if period := parsed.Schedule.Next(time.Time{}).Sub(time.Time{}); period != 24*time.Hour {
		t.Errorf("it runs every %s", period)
	}
	if parsed.ConfigHash() != mustParse(t, `output: {type: catalog}`).ConfigHash() {
		t.Error("writing out the defaults would start a run")
	}
}

func TestIfChangedIsTheDefaultOnlyWithoutASchedule(t *testing.T) {
	const noSchedule = "schedule: {interval: ''}\n"
	for patch, want := range map[string]bool{
		"{}":                                false,
		"rescanPolicy: IfChanged":           true,
		noSchedule:                          true,
		noSchedule + "rescanPolicy: Always": false,
	} {
		if got := mustParse(t, patch).IfChanged; got != want {
			t.Errorf("with %q, IfChanged is %t", patch, got)
		}
	}
}
