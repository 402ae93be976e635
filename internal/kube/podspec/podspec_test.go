package podspec

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// pipeline is a custom resource in which several fields do not have the types of a pod spec.
const pipeline = `
spec:
  a.b: {image: one}
  stages:
    - template:
        metadata: {labels: {tier: web}}
        spec:
          serviceAccountName: builder
          imagePullSecrets: [{name: registry}]
          initContainers: [{image: init}]
          containers: [{image: main, env: 3}, 7]
    - template: {spec: {containers: [{image: other}], nodeSelector: [odd]}}
    - template: none`

func mapping(path string, resources ...string) Mapping {
	return Mapping{Type: PodSpecSlice, Path: path, Resources: resources}
}

func TestTemplatesReadsThePodTemplatesAtAPath(t *testing.T) {
	var object map[string]any
	testenv.Check(t, yaml.Unmarshal([]byte(pipeline), &object))

	firstStage := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"tier": "web"}},
		Spec: corev1.PodSpec{
			ServiceAccountName: "builder",
			ImagePullSecrets:   []corev1.LocalObjectReference{{Name: "registry"}},
			InitContainers:     []corev1.Container{{Image: "init"}},
			Containers:         []corev1.Container{{Image: "main"}},
		},
	}
	withImage := func(image string) corev1.PodTemplateSpec {
		return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: image}}}}
	}

	tests := []struct {
		path string
		want []corev1.PodTemplateSpec
	}{
		{path: ".spec.stages[*].template.spec.containers", want: []corev1.PodTemplateSpec{firstStage, withImage("other")}},
		{path: "{.spec.stages[1].template.spec.containers}", want: []corev1.PodTemplateSpec{withImage("other")}},
		{path: "spec['a.b']", want: []corev1.PodTemplateSpec{withImage("one")}},
		{path: ".spec.stages.template"},
		{path: ".spec.absent[*].containers"},
	}
	for _, tc := range tests {
		t.Run(tc.path, func(t *testing.T) {
			kinds := testenv.Must(Compile([]Mapping{mapping(tc.path, "pipelines.example.test/v1")}))(t)
			got := kinds[len(kinds)-1].Templates(object)
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("templates (-want +got):\n%s", diff)
			}
		})
	}
}

func TestCompileNamesTheMistakeInAMapping(t *testing.T) {
	tests := []struct {
		name    string
		mapping Mapping
		wantErr string
	}{
		{name: "unsupported filter", mapping: mapping(".spec[?(@.a)]"), wantErr: `from "[?(@.a)]"`},
		{name: "empty path", mapping: mapping(""), wantErr: `the path ""`},
		{name: "wrong type", mapping: Mapping{Type: SecretPath, Path: ".spec"}, wantErr: `is "SecretPath"`},
		{name: "a kind instead of a resource", mapping: mapping(".spec", "Rollout"), wantErr: `"Rollout" is not a`},
		{name: "two versions", mapping: mapping(".spec", "jobs.batch/v2"), wantErr: "choose one version"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			_, err := Compile([]Mapping{tc.mapping})
			if err == nil || !strings.Contains(err.Error(), tc.wantErr) {
				t.Errorf("got the error %v, want one with %q", err, tc.wantErr)
			}
		})
	}
}

func TestFindAcceptsTheUsualNamesOfAKind(t *testing.T) {
	custom := mapping(".spec", "statefulsets.kruise.test/v1", "proxies.a.test/v1", "apps.a.test/v1", "apps.b.test/v1")
	kinds := testenv.Must(Compile([]Mapping{custom}))(t)

	tests := []struct{ text, wantGroup string }{
		{text: "StatefulSet", wantGroup: "apps"},
		{text: "sts", wantGroup: "apps"},
		{text: "StatefulSet.kruise.test", wantGroup: "kruise.test"},
		{text: "kruise.test/v1/StatefulSet", wantGroup: "kruise.test"},
		{text: "Proxy", wantGroup: "a.test"},
		{text: "apps.b.test/v1", wantGroup: "b.test"},
		{text: "apps/v1/Deployment", wantGroup: "apps"},
		{text: "apps/Deployment", wantGroup: "apps"},
		{text: "Deployment.v1.apps", wantGroup: "apps"},
	}
	for _, tc := range tests {
		t.Run(tc.text, func(t *testing.T) {
			kind := testenv.Must(kinds.Find(tc.text))(t)
			if kind.Resource.Group != tc.wantGroup {
				t.Errorf("got %s, want the group %s", kind.Resource, tc.wantGroup)
			}
		})
	}
}

func TestFindRejectsUnknownAndAmbiguousKinds(t *testing.T) {
	kinds := testenv.Must(Compile([]Mapping{mapping(".spec", "apps.a.test/v1", "apps.b.test/v1")}))(t)

	tests := []struct{ text, wantErr string }{
		{text: "", wantErr: "that kind is not known"},
		{text: "batch/Deployment", wantErr: "that kind is not known"},
		{text: "App", wantErr: "several kinds have that name; use one of apps.a.test, apps.b.test"},
	}
	for _, tc := range tests {
		t.Run(tc.text, func(t *testing.T) {
			_, err := kinds.Find(tc.text)
			if err == nil || !strings.HasPrefix(err.Error(), tc.wantErr) {
				t.Errorf("got the error %v, want %q", err, tc.wantErr)
			}
		})
	}
}
