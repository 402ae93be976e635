package manifest

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func parse(text string) ([]Object, error) { return Parse(text, composertest.Mapper{}, "team") }

func configMap(metadata string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}}"
}

func configMapRef(namespace, name string) v1alpha1.ObjectRef {
	return v1alpha1.ObjectRef{
		APIVersion: "v1",
		Kind:       "ConfigMap",
		Resource:   "configmaps",
		Namespace:  namespace,
		Name:       name,
	}
}

func TestParseFindsEveryObjectThatHelmWouldApply(t *testing.T) {
	for _, tc := range []struct {
		name string
		text string
		want []v1alpha1.ObjectRef
	}{
		{name: "empty documents are skipped", text: "---\n# Source: a.yaml\n---\n"},
		{
			name: "the release's namespace is the default",
			text: configMap("name: a") + "\n---\n" + configMap("name: b, namespace: other"),
			want: []v1alpha1.ObjectRef{configMapRef("team", "a"), configMapRef("other", "b")},
		},
		{
			name: "a cluster-scoped object loses its namespace",
			text: "{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: team}}",
			want: []v1alpha1.ObjectRef{{APIVersion: "v1", Kind: "Namespace", Resource: "namespaces", Name: "a"}},
		},
		{
			name: "nested lists are flattened, whatever their kind",
			text: "{apiVersion: v1, kind: Secret, items: [" + configMap("name: a") +
				", {items: [" + configMap("name: b") + "]}]}",
			want: []v1alpha1.ObjectRef{configMapRef("team", "a"), configMapRef("team", "b")},
		},
		{name: "a test hook is dropped", text: configMap("name: a, annotations: {helm.sh/hook: test}")},
		{
			name: "a hook that is not only a test is kept",
			text: configMap(`name: a, annotations: {helm.sh/hook: "test,pre-install"}`),
			want: []v1alpha1.ObjectRef{configMapRef("team", "a")},
		},
		{
			name: "null labels are accepted",
			text: configMap("name: a, labels: null, annotations: {note: null}"),
			want: []v1alpha1.ObjectRef{configMapRef("team", "a")},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []v1alpha1.ObjectRef
			for _, object := range testenv.Must(parse(tc.text))(t) {
				got = append(got, object.Ref)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("unexpected objects (-want +got):\n%s", diff)
			}
		})
	}
}

func TestParseRejectsWhatCannotBeApplied(t *testing.T) {
	for _, tc := range []struct {
		name       string
		text       string
		wantReason reasons.Reason
		wantErr    string
	}{
		{name: "malformed YAML", text: "{", wantReason: reasons.RenderFailed, wantErr: "not a valid object"},
		{name: "plain text", text: "hello", wantReason: reasons.RenderFailed, wantErr: "not a valid object"},
		{name: "no kind", text: "apiVersion: v1", wantReason: reasons.RenderFailed, wantErr: "kind or apiVersion"},
		{name: "no name", text: configMap("generateName: a-"), wantReason: reasons.RenderFailed, wantErr: "generateName"},
		{
			name:       "a label that is not a string",
			text:       configMap("name: a, labels: {port: 80}"),
			wantReason: reasons.RenderFailed,
			wantErr:    "metadata.labels",
		},
		{
			name:       "a kind that is not served",
			text:       "{apiVersion: v1, kind: Banana, metadata: {name: a}}",
			wantReason: reasons.UnknownKind,
			wantErr:    "Banana",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := parse(tc.text)
			composertest.CheckReason(t, err, tc.wantReason)
			composertest.CheckError(t, err, tc.wantErr)
		})
	}
}

func TestHooksAreEncodedButNotManaged(t *testing.T) {
	text := configMap("name: a") + "\n---\n" + configMap("name: b, annotations: {helm.sh/hook: pre-install}")
	objects := testenv.Must(parse(text))(t)

	encoded := testenv.Must(Encode(objects))(t)
	if diff := cmp.Diff(objects, testenv.Must(parse(encoded.String()))(t)); diff != "" {
		t.Errorf("encoding changed the objects (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]v1alpha1.ObjectRef{configMapRef("team", "a")}, ManagedRefs(objects)); diff != "" {
		t.Errorf("unexpected managed objects (-want +got):\n%s", diff)
	}
}
