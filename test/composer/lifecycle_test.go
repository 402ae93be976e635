package composer

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// applyRule returns the rule that allows applying the named objects of a core resource.
func applyRule(resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups:     []string{""},
		Resources:     []string{resource},
		ResourceNames: names,
		Verbs:         []string{"get", "create", "patch", "delete"},
	}
}

// helmList returns the chart of each release that the Helm CLI finds in the namespace.
func (f *fixture) helmList() map[string]string {
	output := testenv.Must(cluster.ControlPlane.Run("helm", "list", "--namespace", f.namespace, "--output=json"))(f.T)
	var releases []struct{ Name, Chart string }
	testenv.Check(f.T, json.Unmarshal(output, &releases))

	charts := map[string]string{}
	for _, release := range releases {
		charts[release.Name] = release.Chart
	}
	return charts
}

func TestAnInstanceIsInstalledUpgradedRepairedAndUninstalled(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, secretChart, "")
	configMap := f.configMap("one")

	one := f.addInstance("one", "extra: second")
	f.awaitReady(one)
	f.expectEqual("globals", map[string]any{
		"compositionApiVersion":       "composition.krateo.io/v1-0-0",
		"compositionGroup":            "composition.krateo.io",
		"compositionId":               string(one.GetUID()),
		"compositionInstalledVersion": "v1-0-0",
		"compositionKind":             f.kind,
		"compositionName":             "one",
		"compositionNamespace":        f.namespace,
		"compositionResource":         harness.Field(f.definition, "status.resource"),
		"gracefullyPaused":            "false",
		"krateoNamespace":             harness.ReleaseNamespace,
	}, f.renderedJSON("one", "global"))
	f.expectPermissions(permissions{
		Rules:   []rbacv1.PolicyRule{applyRule("configmaps", "one", "second"), applyRule("secrets", "one")},
		BoundIn: []string{f.namespace},
	})
	password := f.Secret(t, f.namespace, "one")["password"]

	// An upgrade deletes the object that is no longer rendered, and revokes the permission for it.
	f.patchSpec(one, "greeting: hi, extra: null")
	f.awaitReady(one)
	f.AwaitField(t, configMap, "data.greeting", "hi")
	f.AwaitGone(t, f.configMap("second"))
	f.expectPermissions(permissions{
		Rules:   []rbacv1.PolicyRule{applyRule("configmaps", "one"), applyRule("secrets", "one")},
		BoundIn: []string{f.namespace},
	})

	// Edited and deleted objects are repaired without a new revision. The selector excludes Helm's Secrets.
	f.causeDrift("one")
	f.AwaitField(t, configMap, "data.greeting", "hi")
	f.kubectl("delete", "rolebindings,configmaps,secrets", "--selector", "composer.stocktake.dev/instance,!owner")
	f.AwaitField(t, configMap, "data.greeting", "hi")
	f.AwaitField(t, harness.Named("v1", "Secret", f.namespace, "one"), "type", "Opaque")
	f.expectRevisions("one", "1 superseded", "2 deployed")
	f.expectEqual("password", password, f.Secret(t, f.namespace, "one")["password"])
	f.expectEqual("helm list", map[string]string{"one": f.chartName + "-1.0.0"}, f.helmList())

	// The definition is deleted only after its last instance.
	f.Remove(t, f.definition)
	f.AwaitCondition(t, f.definition, "Ready", "InstancesExist", "/one")
	f.Remove(t, one)
	f.AwaitGone(t, configMap)
	f.AwaitGone(t, f.definition)
	f.expectRevisions("one")
	f.expectPermissions(permissions{})
}

func TestDriftIsRepairedWhileAChangeIsRejected(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, secretChart, "")
	one := f.addInstance("one", "")
	f.awaitReady(one)

	f.patchSpec(one, "greeting: hi, extra: Not_A_Name")
	f.awaitNotSynced(one, "DryRunRefused", "Not_A_Name")

	f.causeDrift("one")
	f.AwaitField(t, f.configMap("one"), "data.greeting", "hello")
	f.expectRevisions("one", "1 deployed")
}

func TestAnExpiredJobIsNotRecreated(t *testing.T) {
	t.Parallel()
	chart := basicChartWith(harness.Files{"templates/jobs.yaml": `
{{- range $name, $ttl := dict "expiring" "0" "lasting" "null" }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $name }}}
spec:
  ttlSecondsAfterFinished: {{ $ttl }}
  template: {spec: {restartPolicy: Never, containers: [{name: once, image: once}]}}
{{- end }}`})
	f := newReadyFixture(t, chart, statusDataTemplate(statusField{path: "live", jq: "[.managed[].metadata.name] | sort"}))
	one := f.addInstance("one", "")
	f.awaitValue(one, "status.live", "[expiring, lasting, one]")

	f.kubectl("delete", "jobs", "--all", "--wait=false")
	f.awaitValue(one, "status.live", "[lasting, one]")
	f.AwaitField(t, harness.Named("batch/v1", "Job", f.namespace, "lasting"), "metadata.name", "lasting")
}

func TestAPausedInstanceIsNotUpgradedRepairedOrProjected(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, statusDataTemplate(statusField{path: "greeting", jq: ".spec.greeting"}))
	one := f.addInstance("one", "greeting: first")
	other := f.addInstance("other", "")
	configMap := f.configMap("one")
	f.awaitReady(one, other)

	// editWithoutEffect causes drift and edits the spec, and checks that the composer acts on neither.
	// Once the other instance has been repaired, the composer has had time to repair the paused instance too.
	editWithoutEffect := func(newGreeting, projectedGreeting string) {
		t.Helper()
		f.causeDrift("one")
		f.causeDrift("other")
		f.patchSpec(one, "greeting: "+newGreeting)
		f.AwaitField(t, f.configMap("other"), "data.greeting", "hello")
		f.AwaitField(t, one, "status.observedGeneration", fmt.Sprint(one.GetGeneration()))
		f.AwaitField(t, configMap, "data.greeting", "drifted")
		f.AwaitField(t, one, "status.greeting", projectedGreeting)
	}

	f.Annotate(t, one, "krateo.io/paused", "true")
	f.awaitNotSynced(one, "ReconcilePaused", "")
	editWithoutEffect("second", "first")
	f.expectRevisions("one", "1 deployed")

	f.Annotate(t, one, "krateo.io/paused", "")
	f.AwaitField(t, configMap, "data.greeting", "second")
	f.AwaitField(t, one, "status.greeting", "second")

	// A graceful pause starts with one upgrade, which tells the chart about the pause.
	f.Annotate(t, one, "krateo.io/gracefully-paused", "true")
	f.AwaitCondition(t, one, "Ready", "ReconcileGracefullyPaused", "")
	editWithoutEffect("third", "second")
	f.expectRevisions("one", "1 superseded", "2 superseded", "3 deployed")
	f.expectEqual("gracefullyPaused", "true", f.renderedJSON("one", "global")["gracefullyPaused"])

	f.Annotate(t, one, "krateo.io/gracefully-paused", "")
	f.awaitReady(one)
	f.AwaitField(t, configMap, "data.greeting", "third")
	f.expectEqual("gracefullyPaused", "false", f.renderedJSON("one", "global")["gracefullyPaused"])
}

func TestAnotherReleaseOfTheSameNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	f.awaitReady(f.addInstance("one", ""))

	otherKind := newReadyFixture(t, basicChart, "")
	otherKind.namespace = f.namespace
	second := otherKind.addInstance("one", "greeting: second")
	otherKind.awaitNotSynced(second, "NameTaken", "another Helm release")

	f.Remove(t, second)
	f.AwaitGone(t, second)
	f.expectRevisions("one", "1 deployed")
}

func TestAnInstanceNameMayExceedHelmsLimit(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	f.awaitReady(f.addInstance(strings.Repeat("long", 30), ""))
}
