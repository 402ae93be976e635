package instance

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
)

func TestOnlyFieldsThatTheChartSetsCanDrift(t *testing.T) {
	const job = "apiVersion: batch/v1, kind: Job"

	for _, tc := range []struct {
		name    string
		desired string
		// live is empty if the object does not exist.
		live string
		want bool
	}{
		{name: "an added field", desired: "{spec: {a: 1}}", live: "{spec: {a: 1, b: 2}}"},
		{name: "a field that the chart sets to null", desired: "{spec: {a: null}}", live: "{spec: {a: 1}}"},
		{name: "a default in a list item", desired: "{ports: [{port: 80}]}", live: "{ports: [{port: 80, name: a}]}"},
		{name: "a changed field", desired: "{spec: {a: 1}}", live: "{spec: {a: 2}}", want: true},
		{name: "a removed field", desired: "{spec: {a: 1}}", live: "{kind: Pod}", want: true},
		{name: "an added list item", desired: "{args: [a]}", live: "{args: [a, b]}", want: true},
		{name: "an object being deleted", desired: "{a: 1}", live: `{metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}}`},
		{name: "a deleted Job", desired: "{" + job + "}", want: true},
		{name: "an expired Job", desired: "{" + job + ", spec: {ttlSecondsAfterFinished: 0}}"},
		{name: "another kind with a TTL", desired: "{kind: Task, spec: {ttlSecondsAfterFinished: 0}}", want: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			desired := &unstructured.Unstructured{Object: composertest.Map(t, tc.desired)}
			var live *unstructured.Unstructured
			if tc.live != "" {
				live = &unstructured.Unstructured{Object: composertest.Map(t, tc.live)}
			}

			if got := mayHaveDrifted(desired, live); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}
