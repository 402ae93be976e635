package projection

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/jq"
)

// runner is shared by all tests. Its worker exits when the test process does.
var runner = &jq.Runner{}

func TestMain(m *testing.M) {
	jq.ServeIfWorker()
	os.Exit(m.Run())
}

func TestAForPathNamesAFieldThatTheComposerDoesNotOwn(t *testing.T) {
	for _, tc := range []struct {
		forPath string
		want    []string
		wantErr string
	}{
		{forPath: "pods.ready-count", want: []string{"pods", "ready-count"}},
		{forPath: " .status.pods ", want: []string{"pods"}},
		{forPath: "pods.conditions", want: []string{"pods", "conditions"}},
		{forPath: "", wantErr: "separated by dots"},
		{forPath: "pods[0]", wantErr: "separated by dots"},
		{forPath: "a.b.c.d.e.f.g.h.i", wantErr: "at most 8"},
		{forPath: "conditions", wantErr: "reserved"},
		{forPath: "status.digest.value", wantErr: "reserved"},
	} {
		t.Run(tc.forPath, func(t *testing.T) {
			got, err := ParsePath(tc.forPath)
			composertest.CheckError(t, err, tc.wantErr)
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("unexpected path (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAFieldGetsItsResultOrKeepsItsPreviousValue(t *testing.T) {
	for _, tc := range []struct {
		name       string
		expression string
		fieldType  string
		api        json.RawMessage
		want       any
		wantErr    string
	}{
		{name: "plain text", expression: "just text", want: "just text"},
		{name: "a program", expression: ` ${ "\(.helm.name) \(.helm.revision)" } `, want: "shop 2"},
		{name: "null removes the field", expression: "${ .spec.absent }", fieldType: "string"},
		{name: "an integer is a number", expression: "${ 7 }", fieldType: "number", want: int64(7)},
		{name: "a boolean", expression: "${ false }", fieldType: "boolean", want: false},
		{name: "an array", expression: "${ [1] }", fieldType: "array", want: []any{int64(1)}},
		{name: "a fraction is no integer", expression: "${ 0.5 }", fieldType: "integer", want: "old", wantErr: "not integer"},
		{name: "a string is no integer", expression: `${ "7" }`, fieldType: "integer", want: "old", wantErr: "not integer"},
		{name: "a failing program", expression: "${ .spec.api | tonumber }", want: "old", wantErr: "field: "},
		{name: "text mixed with a program", expression: "up: ${ .helm.name }", want: "old", wantErr: "cannot be mixed"},
		{name: "an available API", expression: "${ .api.health }", api: json.RawMessage(`{"health": "ok"}`), want: "ok"},
		{name: "an unavailable API is skipped", expression: "${ .api.health }", want: "old"},
		{name: "a nested field named api is not skipped", expression: "${ .spec.api }", want: "v2"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			fields := []v1alpha1.StatusField{
				{ForPath: "field", Expression: tc.expression, Type: tc.fieldType},
				{ForPath: "other.name", Expression: "${ .helm.name }"},
			}
			sources := Sources{Spec: map[string]any{"api": "v2"}, Helm: Helm{Name: "shop", Revision: 2}, API: tc.api}

			got, err := Evaluate(runner, fields, sources, map[string]any{"field": "old", "removed": "old"})
			composertest.CheckError(t, err, tc.wantErr)

			want := map[string]any{"other": map[string]any{"name": "shop"}}
			if tc.want != nil {
				want["field"] = tc.want
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("unexpected status (-want +got):\n%s", diff)
			}
		})
	}
}

func TestEveryFieldThatCannotBeWrittenIsReported(t *testing.T) {
	got, err := Evaluate(runner, []v1alpha1.StatusField{
		{ForPath: "seen", Expression: "text"},
		{ForPath: "seen.below", Expression: "text"},
		{ForPath: "conditions", Expression: "${ [] }"},
	}, Sources{}, nil)

	composertest.CheckError(t, err, "seen.below: an earlier field")
	composertest.CheckError(t, err, "conditions: status.conditions is reserved")
	if diff := cmp.Diff(map[string]any{"seen": "text"}, got); diff != "" {
		t.Errorf("unexpected status (-want +got):\n%s", diff)
	}
}

func TestTheFieldsShareOneSizeLimit(t *testing.T) {
	var fields []v1alpha1.StatusField
	for i := range 9 {
		fields = append(fields, v1alpha1.StatusField{ForPath: fmt.Sprint("field", i), Expression: `${ "x" * 32000 }`})
	}

	got, err := Evaluate(runner, fields, Sources{}, nil)
	composertest.CheckError(t, err, "field8: the fields together exceed")
	if len(got) != 8 {
		t.Errorf("got %d fields, want 8", len(got))
	}
}
