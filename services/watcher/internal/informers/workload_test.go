package informers

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const template = `{
  metadata: {labels: {app: web}},
  spec: {
    nodeSelector: {kubernetes.io/arch: arm64},
    imagePullSecrets: [{name: pull}],
    initContainers: [{name: init, image: "init:1"}],
    containers: [{name: main, image: "main:1"}]}}`

// parseWorkload returns the Object for a workload in the namespace prod, given the rest of its manifest.
func parseWorkload(t *testing.T, kind, manifest string) *Object {
	t.Helper()
	known := testenv.Must(podspec.Compile([]podspec.Mapping{{
		Type:      podspec.PodSpecSlice,
		Path:      ".spec.stage.spec.containers",
		Resources: []string{"pipelines.example.com/v1"},
	}}))(t)

	var workload unstructured.Unstructured
	testenv.Check(t, yaml.Unmarshal([]byte(manifest), &workload.Object))
	workload.SetKind(kind)
	workload.SetNamespace("prod")
	return fromWorkload(testenv.Must(known.Find(kind))(t), &workload, DefaultOwnerKeys)
}

func TestEachKindsPodTemplateIsRead(t *testing.T) {
	tests := []struct{ kind, manifest string }{
		{kind: "Deployment", manifest: "spec: {template: " + template + "}"},
		{kind: "StatefulSet", manifest: "spec: {template: " + template + "}"},
		{kind: "DaemonSet", manifest: "spec: {template: " + template + "}"},
		{kind: "ReplicaSet", manifest: "spec: {template: " + template + "}"},
		{kind: "Job", manifest: "spec: {template: " + template + "}"},
		{kind: "CronJob", manifest: "spec: {jobTemplate: {spec: {template: " + template + "}}}"},
		{kind: "Pipeline", manifest: "spec: {stage: " + template + "}"},
	}
	for _, tt := range tests {
		t.Run(tt.kind, func(t *testing.T) {
			want := &Object{
				Kind: tt.kind,
				Idle: tt.kind == "CronJob",
				Containers: []Container{
					{Name: "init", Image: "init:1", Platform: "linux/arm64"},
					{Name: "main", Image: "main:1", Platform: "linux/arm64"},
				},
				PullSecrets:     []string{"prod/pull"},
				ServiceAccounts: []string{"prod/default"},
			}
			want.Namespace = "prod"
			want.Labels = map[string]string{"app": "web"}

			if diff := cmp.Diff(want, parseWorkload(t, tt.kind, tt.manifest), ignoreUnexported); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAWorkloadThatStartsNoPodsIsMarked(t *testing.T) {
	type state struct{ Idle, Finished, HasImages bool }
	const spec = "spec: {template: " + template
	tests := []struct {
		name, kind, manifest string
		want                 state
	}{
		{name: "running", kind: "Deployment", manifest: spec + ", replicas: 1}", want: state{HasImages: true}},
		{
			name:     "scaled to zero",
			kind:     "Deployment",
			manifest: spec + ", replicas: 0}",
			want:     state{Idle: true, HasImages: true},
		},
		{name: "paused", kind: "Deployment", manifest: spec + ", paused: true}", want: state{Idle: true, HasImages: true}},
		{name: "suspended", kind: "Job", manifest: spec + ", suspend: true}", want: state{Idle: true, HasImages: true}},
		{
			name:     "complete",
			kind:     "Job",
			manifest: spec + "}\nstatus: {conditions: [{type: Complete, status: 'True'}]}",
			want:     state{Finished: true, HasImages: true},
		},
		{
			name:     "an old revision has no images",
			kind:     "ReplicaSet",
			manifest: spec + ", replicas: 0}\nmetadata: {ownerReferences: [{name: web, controller: true}]}",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			object := parseWorkload(t, tt.kind, tt.manifest)
			got := state{Idle: object.Idle, Finished: object.Finished, HasImages: len(object.Containers) > 0}
			if got != tt.want {
				t.Errorf("got %+v, want %+v", got, tt.want)
			}
		})
	}
}
