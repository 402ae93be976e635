package composer

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/test/harness"
)

const dropValuesAnnotation = "composer.stocktake.dev/drop-values-for-version"

func TestAChartUpgradeFollowsThePolicyAndLosesNoValues(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "upgradePolicy: Paused")
	annotated := f.addInstance("annotated", "greeting: hi, extra: old")
	waiting := f.addInstance("waiting", "extra: old")
	f.awaitReady(annotated, waiting)

	// The next version drops the value "extra" and adds the value "size".
	nextChart := basicChartWith(harness.Files{"values.schema.json": `{
  "additionalProperties": false,
  "properties": {"greeting": {"type": "string"}, "size": {"type": "integer", "default": 3}}
}`})

	f.Annotate(t, f.definition, dropValuesAnnotation, "1.1.0")

	// Paused ignores the annotation, but a new instance gets the new version.
	f.Annotate(t, annotated, "krateo.io/upgrade-to-version", "1.1.0")
	f.updateDefinition(f.publish("1.1.0", nextChart))
	f.awaitReady(f.addInstance("fresh", "size: 5"))
	f.awaitRendered("annotated", "1.0.0", "{extra: old, greeting: hi}")

	// A write through either API version must keep the values that only the other version defines.
	f.Annotate(t, harness.Named("composition.krateo.io/v1-0-0", f.kind, f.namespace, "fresh"), "note", "1")
	f.Annotate(t, harness.Named("composition.krateo.io/v1-1-0", f.kind, f.namespace, "waiting"), "note", "1")

	// Manual upgrades only the annotated instance. Edits to the other instance still apply.
	f.updateDefinition("upgradePolicy: Manual")
	f.awaitRendered("annotated", "1.1.0", "{greeting: hi}")
	f.awaitRendered("fresh", "1.1.0", "{greeting: hello, size: 5}")
	f.patchSpec(waiting, "greeting: still")
	f.awaitRendered("waiting", "1.0.0", "{extra: old, greeting: still}")

	// A version that instances are pinned to cannot change. The unrelated edit makes the composer download it again.
	republished := f.publish("1.1.0", basicChartWith(harness.Files{"NOTES": "other content"}))
	f.patchSpec(f.definition, republished+", statusDataTemplate: [{forPath: a, expression: b}]")
	f.AwaitCondition(t, f.definition, "Ready", "InvalidChart", "content of chart version 1.1.0 has changed")

	f.updateDefinition(f.publish("1.1.0", nextChart) + ", upgradePolicy: Automatic")
	f.awaitRendered("waiting", "1.1.0", "{greeting: still, size: 3}")

	// A rollback restores the value that version 1.1.0 ignored.
	f.Annotate(t, f.definition, dropValuesAnnotation, "1.0.0")
	f.updateDefinition(f.publish("1.0.0", basicChart))
	f.awaitRendered("annotated", "1.0.0", "{extra: old, greeting: hi}")
	f.AwaitField(t, annotated, "status.helmChartVersion", "1.0.0")
	f.expectRevisions("annotated", "1 superseded", "2 superseded", "3 deployed")
}

func TestAValueThatANewSchemaOmitsIsDroppedOnlyWithConsent(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChartWith(harness.Files{"values.schema.json": "{}"}), "")
	one := f.addInstance("one", "greeting: hi, store: mine")
	f.awaitReady(one)

	f.updateDefinition(f.publish("1.1.0", basicChartWith(harness.Files{
		"values.yaml":        "store: ours",
		"values.schema.json": `{"properties": {"greeting": {"type": "string"}}}`,
	})))

	f.awaitNotSynced(one, "UpgradeHeld", "spec.store")

	f.Annotate(t, one, dropValuesAnnotation, "1.1.0")
	f.awaitRendered("one", "1.1.0", "{greeting: hi, store: ours}")
	f.AwaitField(t, one, "status.helmChartVersion", "1.1.0")
	f.awaitReady(one)
	f.expectRevisions("one", "1 superseded", "2 deployed")
}

// upgradeHook is hookChart's pod as a pre-upgrade hook.
var upgradeHook = strings.Replace(hookChart["templates/hook.yaml"], "pre-install", "pre-upgrade", 1)

func TestARollbackWhoseHookFailsIsNotAvailable(t *testing.T) {
	t.Parallel()
	earlier := basicChartWith(harness.Files{"templates/hook.yaml": upgradeHook})
	f := newReadyFixture(t, earlier, "")
	f.updateDefinition(f.publish("1.1.0", basicChart))
	one := f.addInstance("one", "")
	f.awaitReady(one)

	f.updateDefinition(f.publish("1.0.0", earlier))
	f.finishHook(corev1.PodFailed)
	f.AwaitCondition(t, one, "Ready", "Unavailable", "The upgrade failed")

	f.finishHook(corev1.PodSucceeded)
	f.awaitReady(one)
	f.AwaitField(t, one, "status.helmChartVersion", "1.0.0")
}

func TestAFailedHelmRollbackIsReportedAndUndone(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChartWith(harness.Files{"templates/hook.yaml": `apiVersion: v1
kind: Pod
metadata: {name: undo, annotations: {helm.sh/hook: pre-rollback}}
spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
---
` + upgradeHook}), "")
	one := f.addInstance("one", "")
	f.awaitReady(one)
	// The other instance's repair outlasts the events of this install, which would cause a reconcile.
	f.awaitReady(f.addInstance("other", ""))
	f.causeDrift("other")
	f.AwaitField(t, f.configMap("other"), "data.greeting", "hello")

	// No kubelet runs the hook, so the rollback times out before it changes any managed object.
	_, err := cluster.ControlPlane.Run("helm", "rollback", "one", "1", "--timeout=3s", "--namespace", f.namespace)
	if err == nil {
		t.Fatal("the rollback succeeded")
	}
	f.AwaitCondition(t, one, "Ready", "Unavailable", "Revision 2 of the release")

	f.finishHook(corev1.PodSucceeded)
	f.awaitReady(one)
	f.expectEqual("last revision", "3 deployed", f.revisions("one")[2])
}
