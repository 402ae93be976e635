package repo

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	kind "sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const someVault = "injector.vault.address=https://vault.test"

func render(t *testing.T, flags ...string) []*unstructured.Unstructured {
	t.Helper()
	testenv.NeedTool(t, "helm")
	return testenv.Must(harness.Render(flags...))(t)
}

// renderPods returns the pod template of each of the chart's workloads, by component.
func renderPods(t *testing.T, flags ...string) map[string]corev1.PodTemplateSpec {
	t.Helper()
	pods := map[string]corev1.PodTemplateSpec{}
	for _, object := range render(t, flags...) {
		template, isWorkload, _ := unstructured.NestedMap(object.Object, "spec", "template")
		if !isWorkload {
			continue
		}
		var pod corev1.PodTemplateSpec
		testenv.Check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(template, &pod))
		pods[pod.Labels["app.kubernetes.io/component"]] = pod
	}
	return pods
}

// flagValue returns the value of a flag of the pod's first container, or "" if it is not set.
func flagValue(pod corev1.PodTemplateSpec, flag string) string {
	for _, arg := range pod.Spec.Containers[0].Args {
		if value, ok := strings.CutPrefix(arg, "--"+flag+"="); ok {
			return value
		}
	}
	return ""
}

func TestEveryPodIsLabelledAndComesFromOneRegistry(t *testing.T) {
	pods := renderPods(t,
		"--set", "global.imageRegistry=reg.test/team/",
		"--set-json", `podLabels={"team":"a"},image.tag=20260102`)
	for component, pod := range pods {
		if pod.Labels[names.PartOfLabel] != names.PartOf || pod.Labels["team"] != "a" {
			t.Errorf("%s has the labels %v", component, pod.Labels)
		}
		if image := pod.Spec.Containers[0].Image; image != "reg.test/team/stocktake-"+component+":20260102" {
			t.Errorf("%s has the image %s", component, image)
		}
	}
	want := []string{"aggregator", "catalog", "dispatcher", "matcher", "nats", "scheduler", "watcher"}
	if diff := cmp.Diff(want, sets.List(sets.KeySet(pods))); diff != "" {
		t.Error(diff)
	}
}

func TestTheDispatcherIsGivenTheCABundle(t *testing.T) {
	for value, want := range map[string]string{
		"caBundle.configMap=roots":                 "roots",
		"caBundle.pem=-----BEGIN CERTIFICATE-----": "stocktake-ca",
	} {
		if got := flagValue(renderPods(t, "--set", value)["dispatcher"], "ca-bundle"); got != want {
			t.Errorf("%s gives the dispatcher the bundle %q, want %q", value, got, want)
		}
	}
}

// A trace may be in any field of any kind, so this searches each object's whole text.
func TestAnAddOnThatIsOffLeavesNoTrace(t *testing.T) {
	const everythingElse = "tenancy.enabled=true,monitoring.alerts=true,monitoring.serviceMonitor=true"
	for addon, trace := range map[string]string{
		"store":    "garage.rajsingh.info",
		"binder":   "servicebinding.io",
		"injector": "nri",
		"composer": "krateo.io",
	} {
		mentions := func(values string) bool {
			return slices.ContainsFunc(render(t, "--set", values), func(object *unstructured.Unstructured) bool {
				text := string(testenv.Must(object.MarshalJSON())(t))
				return strings.Contains(text, trace) || strings.Contains(text, "-"+addon+`"`)
			})
		}
		enabled := addon + ".enabled=true," + someVault
		if addon != "composer" {
			enabled += ",watchNamespaces={a}"
		}
		if mentions(everythingElse) || !mentions(enabled) {
			t.Errorf("the objects of the %s should come with %[1]s.enabled, and only then", addon)
		}
	}
}

func TestAWrongValueIsNamed(t *testing.T) {
	testenv.NeedTool(t, "helm")
	for value, want := range map[string]string{
		"jobs.maxConcurent=3":                                 "maxConcurent",
		"jobs.maxConcurrent=0":                                "maxConcurrent",
		"jobs.timeout=0s":                                     "timeout",
		"jobs.pod.resources.limits.memory=lots":               "memory",
		"jobs.timeout=soon":                                   "timeout",
		"clusterName=East Coast":                              "clusterName",
		"global.imageRegistry=https://reg.test":               "imageRegistry",
		"watcher.shards=2":                                    "shards",
		"injector.enabled=true":                               "set injector.vault.address",
		"composer.enabled=true,watchNamespaces={a}":           "cannot run with watchNamespaces",
		"defaultScan.spec.suspend=true":                       "suspend",
		"defaultScan.namespaces={b},watchNamespaces={a}":      "add it to watchNamespaces",
		"defaultScan.namespaceSelector=a,watchNamespaces={a}": "replace defaultScan.namespaceSelector",
		"defaultScan=null,catalog.persistence=null":           "--reset-then-reuse-values",
		"matcher=null":                                        "--reset-then-reuse-values",
		"catalog.retention=6d23h":                             "use 7d or more",
		"catalog.retention=0d":                                "retention",
		"matcher.database.url=mirror.test/databases":          "url",
		"matcher.database.url=https://me:secret@mirror.test":  "url",
		"matcher.database.maxAge=0d":                          "maxAge",
		"matcher.replicas=2":                                  "replicas",
		"ownerKeys={my team}":                                 "ownerKeys",
		"nats.replicas=2":                                     "replicas",
		"nats.credentials.default=mine":                       "create their Secrets first",
		"nats.enabled=false":                                  "set nats.url",
		"nats.url=nats://nats.test":                           "set nats.enabled=false",
	} {
		_, err := harness.Render("--set", value)
		// The error repeats the command line, which must not count as naming the value.
		if err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), value+"]", ""), want) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}

func readYAML(t *testing.T, name string, into any) {
	t.Helper()
	testenv.Check(t, yaml.UnmarshalStrict(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), name)))(t), into))
}

// kind cannot start without the internet, so the next two tests check what its script gives to other programs.
func TestKindPublishesThePortOfTheDemosNATS(t *testing.T) {
	var cluster kind.Cluster
	readYAML(t, "deploy/kind/cluster.yaml", &cluster)
	var service corev1.Service
	readYAML(t, "deploy/demo/nats.yaml", &service)
	published := cluster.Nodes[0].ExtraPortMappings[0].ContainerPort
	if nodePort := service.Spec.Ports[0].NodePort; published != nodePort {
		t.Errorf("kind publishes port %d, and NATS is on %d", published, nodePort)
	}
}

func TestKindsRegistryIsGivenToTheDispatcherAsAMirror(t *testing.T) {
	// A stand-in for docker, which knows a published port and a container's address.
	const docker = "#!/bin/sh\ncase $1 in port) echo 127.0.0.1:32768 ;; inspect) echo 172.18.0.3 ;; esac\n"
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(dir+"/docker", []byte(docker), 0o755))
	values := inRoot(t, []string{"PATH=" + dir + ":" + os.Getenv("PATH")}, "deploy/kind/kind.sh", "values")
	testenv.Check(t, os.WriteFile(dir+"/values.yaml", []byte(values), 0o644))

	dispatcher := renderPods(t, "--values", dir+"/values.yaml")["dispatcher"]
	var config registries.Config
	testenv.Check(t, json.Unmarshal([]byte(flagValue(dispatcher, "registries")), &config))
	want := map[string][]string{"127.0.0.1:32768": {"http://172.18.0.3:5000"}}
	if diff := cmp.Diff(want, config.Mirrors); diff != "" {
		t.Error(diff)
	}
}

func TestTheListOfImagesIsAllThatAnAirGapNeeds(t *testing.T) {
	pods := renderPods(t,
		"--set", "global.imageRegistry=reg.test/team,image.tag=v1,crds.install=false",
		"--set", "store.enabled=true,binder.enabled=true,injector.enabled=true,composer.enabled=true,"+someVault)
	used := sets.New[string]()
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			used.Insert(container.Image)
			for _, arg := range container.Args {
				if _, image, ok := strings.Cut(arg, "-image="); ok {
					used.Insert(image)
				}
			}
		}
	}
	listed := strings.Fields(inRoot(t, nil, "make", "images-list", "REGISTRY=reg.test/team/", "TAG=v1"))
	slices.Sort(listed)
	if diff := cmp.Diff(sets.List(used), listed); diff != "" {
		t.Errorf("the chart's images (-) differ from the list (+):\n%s", diff)
	}
}
