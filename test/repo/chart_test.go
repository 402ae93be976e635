package repo

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/names"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func render(t *testing.T, flags ...string) []*unstructured.Unstructured {
	t.Helper()
	testenv.NeedTool(t, "helm")
	return testenv.Must(harness.Render(flags...))(t)
}

func TestEveryPodIsLabelledAndComesFromOneRegistry(t *testing.T) {
	var workloads []string
	for _, object := range render(t, "--set", "global.imageRegistry=reg.test/team/,image.tag=7,nats.persistence.enabled=true", "--set-json", `podLabels={"team":"a"}`) {
		labels, isWorkload, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "labels")
		if !isWorkload {
			continue
		}
		component := labels["app.kubernetes.io/component"]
		workloads = append(workloads, component)
		if labels[names.PartOfLabel] != names.PartOf || labels["team"] != "a" || !strings.Contains(fmt.Sprint(object), "image:reg.test/team/stocktake-"+component+":7 ") {
			t.Errorf("%s is %v", object.GetName(), object)
		}
	}
	if slices.Sort(workloads); !slices.Equal(workloads, []string{"aggregator", "dispatcher", "nats", "scheduler", "watcher"}) {
		t.Errorf("the workloads are %v", workloads)
	}
}

func TestAWrongValueIsNamed(t *testing.T) {
	testenv.NeedTool(t, "helm")
	for value, want := range map[string]string{
		"jobs.maxConcurent=3":                   "maxConcurent",
		"jobs.maxConcurrent=0":                  "maxConcurrent",
		"jobs.timeout=soon":                     "timeout",
		"clusterName=East Coast":                "clusterName",
		"global.imageRegistry=https://reg.test": "imageRegistry",
		"nats.enabled=false":                    "set nats.url",
		"nats.url=nats://nats.test":             "set nats.enabled=false",
	} {
		if _, err := harness.Render("--set", value); err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), value+"]", ""), want) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}
