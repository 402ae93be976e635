package podspec

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestTemplates(t *testing.T) {
	var object map[string]any
	testenv.Check(t, yaml.Unmarshal([]byte(`
spec:
  a.b: {image: one}
  stages:
    - template:
        metadata: {labels: {tier: web}}
        spec: {serviceAccountName: builder, imagePullSecrets: [{name: login}], initContainers: [{image: init}], containers: [{image: main, env: 3}, 7]}
    - template: {spec: {containers: [{image: other}], nodeSelector: [odd]}}
    - template: none`), &object))
	for path, want := range map[string]string{
		".spec.stages[*].template.spec.containers":   "map[tier:web] builder [{login}] init main; map[] [] other;",
		"{.spec.stages[1].template.spec.containers}": "map[] [] other;",
		"spec['a.b']":                "map[] [] one;",
		".spec.stages.template":      "",
		".spec.absent[*].containers": "",
	} {
		kinds := testenv.Must(Compile([]Mapping{{PodSpecSlice, path, []string{"pipelines.example.test/v1"}}}))(t)
		var got string
		for _, template := range kinds[len(kinds)-1].Templates(object) {
			got += fmt.Sprintln(template.Labels, template.Spec.ServiceAccountName, template.Spec.ImagePullSecrets)
			for _, c := range append(template.Spec.InitContainers, template.Spec.Containers...) {
				got += " " + c.Image
			}
			got += "; "
		}
		if got = strings.Join(strings.Fields(got), " "); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestABadMappingIsNamed(t *testing.T) {
	for want, mapping := range map[string]Mapping{
		`from "[?(@.a)]"`:    {PodSpecSlice, ".spec[?(@.a)]", nil},
		`the path ""`:        {PodSpecSlice, "", nil},
		`is "SecretPath"`:    {"SecretPath", ".spec", nil},
		`"Rollout" is not a`: {PodSpecSlice, ".spec", []string{"Rollout"}},
		"choose one version": {PodSpecSlice, ".spec", []string{"jobs.batch/v2"}},
	} {
		if _, err := Compile([]Mapping{mapping}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFind(t *testing.T) {
	kinds := testenv.Must(Compile([]Mapping{{PodSpecSlice, ".spec", []string{"statefulsets.kruise.test/v1", "proxies.a.test/v1", "apps.a.test/v1", "apps.b.test/v1"}}}))(t)
	for text, want := range map[string]string{
		"StatefulSet": "apps", "sts": "apps", "StatefulSet.kruise.test": "kruise.test", "Proxy": "a.test", "apps.b.test/v1": "b.test",
		"apps/v1/Deployment": "apps", "apps/Deployment": "apps", "Deployment.v1.apps": "apps", "kruise.test/v1/StatefulSet": "kruise.test", "batch/Deployment": "that kind",
		"App": "several kinds have that name; use one of apps.a.test, apps.b.test", "": "that kind is not known",
	} {
		kind, err := kinds.Find(text)
		if err == nil && kind.Resource.Group != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %+v, %v", text, kind, err)
		}
	}
}
