package repo

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kind "sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const someVault = "injector.vault.address=https://vault.test"

func render(t *testing.T, flags ...string) []*unstructured.Unstructured {
	t.Helper()
	testenv.NeedTool(t, "helm")
	return testenv.Must(harness.Render(flags...))(t)
}

func TestEveryPodIsLabelledAndComesFromOneRegistry(t *testing.T) {
	var workloads []string
	for _, object := range render(t, "--set", "global.imageRegistry=reg.test/team/,nats.persistence.enabled=true", "--set-json", `podLabels={"team":"a"},image.tag=20260102`) {
		labels, isWorkload, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "labels")
		if !isWorkload {
			continue
		}
		component := labels["app.kubernetes.io/component"]
		workloads = append(workloads, component)
		if labels[names.PartOfLabel] != names.PartOf || labels["team"] != "a" || !strings.Contains(fmt.Sprint(object), "image:reg.test/team/stocktake-"+component+":20260102 ") {
			t.Errorf("%s is %v", object.GetName(), object)
		}
	}
	if slices.Sort(workloads); !slices.Equal(workloads, []string{"aggregator", "catalog", "dispatcher", "nats", "scheduler", "watcher"}) {
		t.Errorf("the workloads are %v", workloads)
	}
}

func TestTheDispatcherIsGivenTheCABundle(t *testing.T) {
	for value, want := range map[string]string{"caBundle.configMap=roots": "--ca-bundle=roots", "caBundle.pem=-----BEGIN CERTIFICATE-----": "--ca-bundle=stocktake-ca"} {
		if !slices.ContainsFunc(render(t, "--set", value), func(object *unstructured.Unstructured) bool {
			return object.GetName() == "stocktake-dispatcher" && strings.Contains(fmt.Sprint(object), want)
		}) {
			t.Errorf("%s does not give the dispatcher %s", value, want)
		}
	}
}

func TestAnAddOnThatIsOffLeavesNoTrace(t *testing.T) {
	for name, group := range map[string]string{"store": "garage.rajsingh.info", "binder": "servicebinding.io", "injector": "nri", "composer": "krateo.io"} {
		mentions := func(values string) bool {
			return slices.ContainsFunc(render(t, "--set", values), func(object *unstructured.Unstructured) bool {
				return strings.Contains(fmt.Sprint(object), group) || strings.Contains(fmt.Sprint(object), "-"+name+" ")
			})
		}
		on := name + ".enabled=true," + someVault
		if name != "composer" {
			on += ",watchNamespaces={a}"
		}
		if mentions("tenancy.enabled=true,monitoring.alerts=true,monitoring.serviceMonitor=true") || !mentions(on) {
			t.Errorf("the objects of the %s should come with %[1]s.enabled, and only then", name)
		}
	}
}

func TestAWrongValueIsNamed(t *testing.T) {
	testenv.NeedTool(t, "helm")
	for value, want := range map[string]string{
		"jobs.maxConcurent=3":                       "maxConcurent",
		"jobs.maxConcurrent=0":                      "maxConcurrent",
		"jobs.timeout=0s":                           "timeout",
		"jobs.pod.resources.limits.memory=lots":     "memory",
		"jobs.timeout=soon":                         "timeout",
		"clusterName=East Coast":                    "clusterName",
		"global.imageRegistry=https://reg.test":     "imageRegistry",
		"watcher.shards=2":                          "shards",
		"injector.enabled=true":                     "set injector.vault.address",
		"composer.enabled=true,watchNamespaces={a}": "cannot run with watchNamespaces",
		"nats.replicas=2":                           "replicas",
		"nats.credentials.default=mine":             "create their Secrets first",
		"nats.enabled=false":                        "set nats.url",
		"nats.url=nats://nats.test":                 "set nats.enabled=false",
	} {
		if _, err := harness.Render("--set", value); err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), value+"]", ""), want) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}

// kind cannot start without the internet, so this checks what its script hands to other programs.
func TestTheKindClusterIsDescribedCorrectly(t *testing.T) {
	var cluster kind.Cluster
	testenv.Check(t, yaml.UnmarshalStrict(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "deploy/kind/cluster.yaml")))(t), &cluster))
	service := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "deploy/demo/nats.yaml")))(t)
	if port := cluster.Nodes[0].ExtraPortMappings[0].ContainerPort; !strings.Contains(string(service), fmt.Sprint("nodePort: ", port)) {
		t.Errorf("the demo's NATS is not on port %d", port)
	}

	// A stand-in for docker, which knows a published port and a container's address.
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(dir+"/docker", []byte("#!/bin/sh\ncase $1 in port) echo 127.0.0.1:32768 ;; inspect) echo 172.18.0.3 ;; esac\n"), 0o755))
	values := inRoot(t, []string{"PATH=" + dir + ":" + os.Getenv("PATH")}, "deploy/kind/kind.sh", "values")
	testenv.Check(t, os.WriteFile(dir+"/values.yaml", []byte(values), 0o644))
	if want := `{"mirrors":{"127.0.0.1:32768":["http://172.18.0.3:5000"]}`; !slices.ContainsFunc(render(t, "--values", dir+"/values.yaml"),
		func(object *unstructured.Unstructured) bool { return strings.Contains(fmt.Sprint(object), want) }) {
		t.Errorf("the values %s do not give the dispatcher %s", values, want)
	}
}

func TestTheListOfImagesIsAllThatAnAirGapNeeds(t *testing.T) {
	listed := strings.Fields(inRoot(t, nil, "make", "images-list", "REGISTRY=reg.test/team/", "TAG=v1"))
	var used []string
	for _, object := range render(t, "--set", "global.imageRegistry=reg.test/team,image.tag=v1,store.enabled=true,binder.enabled=true,injector.enabled=true,composer.enabled=true,crds.install=false,"+someVault) {
		for _, match := range regexp.MustCompile(`image[:=]([^ \]]+)`).FindAllStringSubmatch(fmt.Sprint(object.Object["spec"]), -1) {
			used = append(used, match[1])
		}
	}
	if slices.Sort(listed); !slices.Equal(listed, slices.Compact(slices.Sorted(slices.Values(used)))) {
		t.Errorf("the list has %v, and the chart uses %v", listed, used)
	}
}
