package controller

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

const usesDB = "backingServiceSelectors: [{kind: Secret, resourceRef: db}], "

// newRequest takes the fields of the spec as flow-style YAML.
func newRequest(t *testing.T, spec string) *v1alpha1.ServiceBindingRequest {
	t.Helper()
	var request v1alpha1.ServiceBindingRequest
	if err := yaml.Unmarshal([]byte("{metadata: {namespace: prod}, spec: {"+spec+"}}"), &request); err != nil {
		t.Fatal(err)
	}
	return &request
}

func newService(name string, values collector.Values) collector.Service {
	object := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"host": name + ".test"}}}
	object.SetKind("Secret")
	object.SetName(name)
	return collector.Service{Object: object, Values: values}
}

func checkError(t *testing.T, err error, wantReason reasons.Reason, wantCause string) {
	t.Helper()
	if reasons.Of(err) != wantReason || !strings.Contains(err.Error(), wantCause) {
		t.Errorf("got error %v, want reason %s and %q", err, wantReason, wantCause)
	}
}

func TestAnInvalidRequestIsRejected(t *testing.T) {
	tests := []struct {
		name       string
		spec       string
		wantReason reasons.Reason
		wantCause  string
	}{{
		name:       "no services",
		wantReason: reasons.InvalidSpec,
		wantCause:  "spec.backingServiceSelectors is empty",
	}, {
		name:       "a service in another namespace",
		spec:       "backingServiceSelectors: [{kind: Secret, resourceRef: db, namespace: default}]",
		wantReason: reasons.NotPermitted,
		wantCause:  "own namespace",
	}, {
		name:       "an empty application selector",
		spec:       usesDB + "applicationSelector: {}",
		wantReason: reasons.InvalidSpec,
		wantCause:  "resourceRef or matchLabels",
	}, {
		name:       "an unknown injection type",
		spec:       usesDB + "applicationSelector: {resourceRef: web}, secretInjection: [{type: Magic, path: .spec}]",
		wantReason: reasons.UnknownInjector,
		wantCause:  "Magic",
	}, {
		name:       "an invalid injection path",
		spec:       usesDB + "applicationSelector: {resourceRef: web}, secretInjection: [{type: SecretPath, path: '.a[?]'}]",
		wantReason: reasons.InvalidSpec,
		wantCause:  "spec.secretInjection[0]",
	}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			var binder Binder
			desired, err := binder.parseRequest(newRequest(t, tc.spec))
			if err == nil {
				_, _, err = desired.buildProjection(t.Context(), meta.Resource{})
			}
			checkError(t, err, tc.wantReason, tc.wantCause)
		})
	}
}

func TestEnvVarsAreNamedAfterThePrefixesAndTheKey(t *testing.T) {
	tests := []struct {
		name string
		spec string
		want collector.Values
	}{{
		name: "the kind is the default prefix",
		spec: usesDB,
		want: collector.Values{"SECRET_PASS_WORD": "a b"},
	}, {
		name: "both prefixes",
		spec: "envVarPrefix: my, backingServiceSelectors: [{envVarPrefix: db}]",
		want: collector.Values{"MY_DB_PASS_WORD": "a b"},
	}, {
		name: "an empty service prefix",
		spec: "backingServiceSelectors: [{envVarPrefix: ''}]",
		want: collector.Values{"PASS_WORD": "a b"},
	}, {
		name: "a custom variable gets no prefix",
		spec: usesDB +
			`customEnvVar: [{name: url, value: '{{urlquery .SECRET_PASS_WORD}}@{{index . "db" "status" "host"}}'}]`,
		want: collector.Values{"SECRET_PASS_WORD": "a b", "url": "a%20b@db.test"},
	}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			services := []collector.Service{newService("db", collector.Values{"pass-word": "a b"})}
			got, err := buildEnvVars(newRequest(t, tc.spec).Spec, services)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("environment variables (-want +got):\n%s", diff)
			}
		})
	}
}

func TestValuesThatCannotBecomeEnvVarsAreRejected(t *testing.T) {
	tests := []struct {
		name      string
		values    collector.Values
		wantCause string
	}{
		{name: "two values with one name", values: collector.Values{"a-b": "1", "a.b": "2"}, wantCause: "SECRET_A_B"},
		{name: "a NUL byte", values: collector.Values{"key": "\x00"}, wantCause: "SECRET_KEY is binary"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			_, err := buildEnvVars(newRequest(t, usesDB).Spec, []collector.Service{newService("db", tc.values)})
			checkError(t, err, reasons.Conflict, tc.wantCause)
		})
	}
}

func TestAnInvalidTemplateIsRejected(t *testing.T) {
	tests := []struct {
		name      string
		template  string
		wantCause string
	}{
		{name: "a missing field", template: "{{ .B }}", wantCause: "no entry for key"},
		{name: "a missing index", template: `{{ index . "B" }}`, wantCause: "does not exist"},
		{name: "a loop", template: "{{range 9}}{{end}}", wantCause: "only fields"},
		{name: "another function", template: `{{ printf "%9s" "a" }}`, wantCause: "only fields"},
		{name: "a long pipeline", template: `{{ "a" | urlquery | urlquery }}`, wantCause: "only fields"},
		{name: "too much output", template: "{{ .SECRET_BIG }}{{ .SECRET_BIG }}", wantCause: "maximum size"},
	}
	services := []collector.Service{newService("db", collector.Values{"big": strings.Repeat("a", 600_000)})}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			request := newRequest(t, usesDB+"customEnvVar: [{name: A, value: '"+tc.template+"'}]")
			_, err := buildEnvVars(request.Spec, services)
			checkError(t, err, reasons.InvalidSpec, tc.wantCause)
		})
	}
}
