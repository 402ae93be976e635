package projector

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

var (
	deploymentLayouts = []Layout{PodTemplateLayout(deploymentContainers)}
	filesProjection   = &Projection{SecretName: "s", Checksum: "1", Directory: "d", Layouts: deploymentLayouts}
)

func newDeployment(containers ...any) *unstructured.Unstructured {
	template := object{"metadata": object{}, "spec": object{"containers": containers}}
	return &unstructured.Unstructured{Object: object{
		"metadata": object{},
		"spec":     object{"replicas": int64(1), "template": template},
	}}
}

func podTemplate(workload *unstructured.Unstructured) any {
	return workload.Object["spec"].(object)["template"]
}

func mustApply(t *testing.T, workload *unstructured.Unstructured, projection *Projection) *unstructured.Unstructured {
	t.Helper()
	updated, err := Apply(workload, "b", projection)
	if err != nil {
		t.Fatal(err)
	}
	return updated
}

func TestUnbindingKeepsLaterChangesByOthers(t *testing.T) {
	workload := mustApply(t, newDeployment(object{"name": "a"}, object{"name": "b"}), filesProjection)

	containers := deploymentContainers.Find(workload.Object)[0].Value.([]any)
	slices.Reverse(containers)
	first := containers[0].(object)
	first["env"] = append(first["env"].([]any), object{"name": "LATER"})

	rebound := mustApply(t, workload, filesProjection)
	if diff := cmp.Diff(workload.Object["spec"], rebound.Object["spec"]); diff != "" {
		t.Errorf("binding again changed the spec, which restarts the pods (-want +got):\n%s", diff)
	}

	want := newDeployment(object{"name": "b", "env": []any{object{"name": "LATER"}}}, object{"name": "a"})
	if diff := cmp.Diff(want, mustApply(t, workload, nil)); diff != "" {
		t.Errorf("unbound workload (-want +got):\n%s", diff)
	}
}

func TestUnbindingRemovesEditsThatARollbackRestoredWithoutTheLedger(t *testing.T) {
	workload := mustApply(t, newDeployment(object{"name": "a"}), filesProjection)
	workload.SetAnnotations(nil)

	workload = mustApply(t, workload, filesProjection)
	workload = mustApply(t, workload, nil)

	// Without the ledger, SERVICE_BINDING_ROOT and the empty lists look like the user's, so they stay.
	want := newDeployment(object{
		"name":         "a",
		"env":          []any{object{"name": rootEnvVar, "value": defaultRoot}},
		"volumeMounts": []any{},
	})
	template := podTemplate(want).(object)
	template["metadata"] = object{"annotations": object{}}
	template["spec"].(object)["volumes"] = []any{}
	if diff := cmp.Diff(want, workload); diff != "" {
		t.Errorf("unbound workload (-want +got):\n%s", diff)
	}
}

func TestAStoredLedgerCanBeReverted(t *testing.T) {
	workload := newDeployment(object{"name": "a", "envFrom": []any{object{"secretRef": object{"name": "s"}}}})
	workload.Object["spec"].(object)["secret"] = "s"
	workload.SetAnnotations(map[string]string{"binder.stocktake.dev/ledger": `{
		"bindings": {"b": [
			{"at": ".spec.template.spec.containers[0].envFrom", "item": {"secretRef": {"name": "s"}}},
			{"at": ".spec.secret", "value": "s", "old": "previous"}
		]},
		"created": [".spec.template.spec.containers[0].envFrom"]
	}`})

	want := newDeployment(object{"name": "a"})
	want.Object["spec"].(object)["secret"] = "previous"
	if diff := cmp.Diff(want, mustApply(t, workload, nil)); diff != "" {
		t.Errorf("unbound workload (-want +got):\n%s", diff)
	}
}

func TestApplyRejectsAWorkloadThatCannotTakeTheProjection(t *testing.T) {
	secretAt := func(fields ...string) *Projection {
		return &Projection{SecretName: "s", SecretPaths: []podspec.Path{podspec.Fields(fields...)}}
	}
	missingLayout := PodTemplateLayout(podspec.Fields("spec", "nothing", "containers"))

	tests := []struct {
		name       string
		container  object
		projection *Projection
		wantReason reasons.Reason
		wantCause  string
	}{{
		name:       "no containers at the path",
		projection: &Projection{SecretName: "s", Layouts: []Layout{missingLayout}},
		wantReason: reasons.PathNotFound,
		wantCause:  ".spec.nothing.containers",
	}, {
		name:       "the parent of the secret path is missing",
		projection: secretAt("spec", "nothing", "secret"),
		wantReason: reasons.PathNotFound,
		wantCause:  ".spec.nothing.secret",
	}, {
		name:       "the secret path holds a number",
		projection: secretAt("spec", "replicas"),
		wantReason: reasons.PathNotFound,
		wantCause:  ".spec.replicas",
	}, {
		name:       "the mount path is in use",
		container:  object{"volumeMounts": []any{object{"name": "data", "mountPath": "/bindings/d"}}},
		projection: filesProjection,
		wantReason: reasons.Conflict,
		wantCause:  "/bindings/d",
	}, {
		name:       "the binding root is relative",
		container:  object{"env": []any{object{"name": rootEnvVar, "value": "bindings"}}},
		projection: filesProjection,
		wantReason: reasons.Conflict,
		wantCause:  "absolute path",
	}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			container := object{"name": "a"}
			maps.Copy(container, tc.container)

			_, err := Apply(newDeployment(container), "b", tc.projection)
			if reasons.Of(err) != tc.wantReason || !strings.Contains(err.Error(), tc.wantCause) {
				t.Errorf("got error %v, want reason %s and %q", err, tc.wantReason, tc.wantCause)
			}
		})
	}
}
