// Package composertest has the fixtures that the composer's unit tests share.
package composertest

import (
	"errors"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Mapper knows a few built-in kinds. It implements manifest.Mapper.
type Mapper struct{}

// Mapping returns a NoKindMatchError for every other kind.
func (Mapper) Mapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	const rbac = "rbac.authorization.k8s.io/v1"
	mapper := meta.NewDefaultRESTMapper(nil)
	add := func(scope meta.RESTScope, apiVersion string, kinds ...string) {
		for _, name := range kinds {
			mapper.Add(schema.FromAPIVersionAndKind(apiVersion, name), scope)
		}
	}

	add(meta.RESTScopeNamespace, "v1", "ConfigMap", "Event", "Pod", "Secret", "ServiceAccount")
	add(meta.RESTScopeNamespace, "events.k8s.io/v1", "Event")
	add(meta.RESTScopeNamespace, "policy/v1", "PodDisruptionBudget")
	add(meta.RESTScopeNamespace, rbac, "Role", "RoleBinding")
	add(meta.RESTScopeRoot, "v1", "Namespace")
	add(meta.RESTScopeRoot, rbac, "ClusterRole", "ClusterRoleBinding")
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

// Chart returns version 1.0.0 of a chart named web-app that has the templates.
func Chart(templates ...string) *chart.Chart {
	c := &chart.Chart{Metadata: &chart.Metadata{APIVersion: "v2", Name: "web-app", Version: "1.0.0"}}
	if len(templates) > 0 {
		text := strings.Join(templates, "\n---\n")
		c.Templates = []*common.File{{Name: "templates/all.yaml", Data: []byte(text)}}
	}
	return c
}

// Map parses a YAML mapping, with integers as int64 like in an unstructured object. Empty text gives nil.
func Map(t testing.TB, text string) map[string]any {
	t.Helper()
	var fields map[string]any
	testenv.Check(t, yamlutil.Unmarshal([]byte(text), &fields))
	return fields
}

// CheckError fails the test unless the message of err contains want. If want is empty, err must be nil.
func CheckError(t testing.TB, err error, want string) {
	t.Helper()
	if want == "" {
		testenv.Check(t, err)
		return
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one that contains %q", err, want)
	}
}

// CheckReason fails the test unless err is a condition error with the reason. If want is empty, err must be nil.
func CheckReason(t testing.TB, err error, want reasons.Reason) {
	t.Helper()
	if want == "" {
		testenv.Check(t, err)
		return
	}
	conditionErr, ok := errors.AsType[*reasons.ConditionError](err)
	if !ok || conditionErr.Reason != want {
		t.Fatalf("got the error %#v, want the reason %s", err, want)
	}
}
