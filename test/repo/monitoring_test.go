package repo

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestTheAlertsFireAndTheDashboardsQueriesParse(t *testing.T) {
	testenv.NeedTool(t, "promtool")
	dir := t.TempDir()
	testenv.Check(t, os.CopyFS(dir, os.DirFS("testdata")))
	queries := "groups:\n- name: dashboard\n  rules:\n"
	const values = "monitoring.alerts=true,monitoring.dashboard=true,aggregator.shards=2,injector.enabled=true,"
	for _, object := range render(t, "--set", values+someVault) {
		switch object.GetKind() {
		case "PrometheusRule":
			testenv.Check(t, os.WriteFile(dir+"/rules.json", testenv.Must(json.Marshal(object.Object["spec"]))(t), 0o600))
		case "ConfigMap":
			var dashboard struct {
				Panels []struct{ Targets []struct{ Expr string } }
			}
			text, _, _ := unstructured.NestedString(object.Object, "data", "stocktake.json")
			testenv.Check(t, json.Unmarshal([]byte(text), &dashboard))
			for i, panel := range dashboard.Panels {
				queries += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", i, panel.Targets[0].Expr)
			}
			testenv.Check(t, os.WriteFile(dir+"/queries.yaml", []byte(queries), 0o600))
		}
	}
	for _, args := range [][]string{
		{"check", "rules", dir + "/queries.yaml"},
		{"test", "rules", dir + "/alerts_test.yaml"},
	} {
		if output, err := harness.Run("promtool", args...); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
}
