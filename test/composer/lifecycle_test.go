package composer

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// optional adds a Secret whose password is made once, and a ConfigMap that a value turns on.
var optional = with("templates/more.yaml", `apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {password: {{ (lookup "v1" "Secret" .Release.Namespace .Release.Name).data | default dict | dig "password" (randAlpha 12 | b64enc) | b64dec | quote }}}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.extra }}}
{{- end }}`)

// drift edits a ConfigMap's greeting.
func (o *offer) drift(name string) {
	object := o.configMap(name)
	o.Edit(o.T, object, func() { testenv.Check(o.T, unstructured.SetNestedField(object.Object, "drifted", "data", "greeting")) })
}

func TestAnInstanceIsInstalledUpgradedRepairedAndRemoved(t *testing.T) {
	t.Parallel()
	o := offered(t, optional, "")
	one, shown := o.add("one", "extra: second"), o.configMap("one")
	o.ready(one)
	o.AwaitField(t, shown, "data.global", fmt.Sprintf(`{"compositionId":"%s","compositionName":"one","compositionNamespace":"%s","gracefullyPaused":"false"}`, one.GetUID(), o.namespace))
	o.expectRights("[get create patch delete] [configmaps] [one second]; [get create patch delete] [secrets] [one]; in own")
	password := o.Secret(t, o.namespace, "one")["password"]

	o.edit(one, "greeting: hi, extra: null")
	o.ready(one)
	o.AwaitField(t, shown, "data.greeting", "hi")
	o.AwaitGone(t, o.configMap("second"))
	o.expectRights("[get create patch delete] [configmaps] [one]; [get create patch delete] [secrets] [one]; in own")

	o.drift("one")
	o.AwaitField(t, shown, "data.greeting", "hi")
	testenv.Must(cluster.ControlPlane.Run("kubectl", "delete", "rolebindings,configmaps,secrets", "--namespace", o.namespace, "--selector", "composer.stocktake.dev/instance,!owner"))(t)
	o.AwaitField(t, shown, "data.greeting", "hi")
	o.AwaitField(t, harness.Named("v1", "Secret", o.namespace, "one"), "type", "Opaque")
	if o.expectRevisions("one", "1 superseded, 2 deployed"); o.Secret(t, o.namespace, "one")["password"] != password {
		t.Error("the password has changed")
	}
	if listed := testenv.Must(cluster.ControlPlane.Run("helm", "list", "--namespace", o.namespace))(t); !strings.Contains(string(listed), o.chart+"-1.0.0") {
		t.Errorf("helm lists %s", listed)
	}

	o.Remove(t, o.definition)
	o.AwaitCondition(t, o.definition, "Ready", "InstancesExist", "/one")
	o.Remove(t, one)
	o.AwaitGone(t, shown)
	o.AwaitGone(t, o.definition)
	o.expectRevisions("one", "")
	o.expectRights("")
}

func TestDriftIsRepairedWhileAChangeIsRefused(t *testing.T) {
	t.Parallel()
	o := offered(t, optional, "")
	one := o.add("one", "")
	o.ready(one)
	o.edit(one, "greeting: hi, extra: Not_A_Name")
	o.fails(one, "DryRunRefused", "Not_A_Name")
	o.drift("one")
	o.AwaitField(t, o.configMap("one"), "data.greeting", "hello")
	o.expectRevisions("one", "1 deployed")
}

func TestAJobThatHasExpiredIsNotRunAgain(t *testing.T) {
	t.Parallel()
	o := offered(t, with("templates/jobs.yaml", `{{- range $name, $ttl := dict "expiring" "0" "lasting" "null" }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $name }}}
spec: {ttlSecondsAfterFinished: {{ $ttl }}, template: {spec: {restartPolicy: Never, containers: [{name: once, image: once}]}}}
{{- end }}`), `statusDataTemplate: [{forPath: live, expression: '${ [.managed[].metadata.name] | sort | join(" ") }'}]`)
	one := o.add("one", "")
	o.AwaitField(t, one, "status.live", "expiring lasting one")
	testenv.Must(cluster.ControlPlane.Run("kubectl", "delete", "jobs", "--all", "--wait=false", "--namespace", o.namespace))(t)
	o.AwaitField(t, one, "status.live", "lasting one")
	o.AwaitField(t, harness.Named("batch/v1", "Job", o.namespace, "lasting"), "metadata.name", "lasting")
}

func TestBothPauses(t *testing.T) {
	t.Parallel()
	o := offered(t, basic, `statusDataTemplate: [{forPath: said, expression: "${ .spec.greeting }"}]`)
	one, other, shown := o.add("one", "greeting: first"), o.add("other", ""), o.configMap("one")
	o.ready(one, other)
	// nothingChanges uses the other instance's repair as a sign that this one's would have come.
	nothingChanges := func(greeting, said, revisions string) {
		t.Helper()
		o.drift("one")
		o.drift("other")
		o.edit(one, "greeting: "+greeting)
		o.AwaitField(t, o.configMap("other"), "data.greeting", "hello")
		o.AwaitField(t, one, "status.observedGeneration", fmt.Sprint(one.GetGeneration()))
		o.AwaitField(t, shown, "data.greeting", "drifted")
		o.AwaitField(t, one, "status.said", said)
		o.expectRevisions("one", revisions)
	}

	o.Annotate(t, one, "krateo.io/paused", "true")
	o.fails(one, "ReconcilePaused", "")
	nothingChanges("second", "first", "1 deployed")
	o.Annotate(t, one, "krateo.io/paused", "")
	o.AwaitField(t, shown, "data.greeting", "second")
	o.AwaitField(t, one, "status.said", "second")

	o.Annotate(t, one, "krateo.io/gracefully-paused", "true")
	o.AwaitCondition(t, one, "Ready", "ReconcileGracefullyPaused", "")
	nothingChanges("third", "second", "1 superseded, 2 superseded, 3 deployed")
	if global := harness.Field(shown, "data.global"); !strings.Contains(global, `"gracefullyPaused":"true"`) {
		t.Errorf("the chart was told %s", global)
	}
	o.Annotate(t, one, "krateo.io/gracefully-paused", "")
	o.ready(one)
	if o.AwaitField(t, shown, "data.greeting", "third"); !strings.Contains(harness.Field(shown, "data.global"), `"gracefullyPaused":"false"`) {
		t.Errorf("the chart was told %s", harness.Field(shown, "data.global"))
	}
}

func TestAChartUpgradeIsControlledAndKeepsValues(t *testing.T) {
	t.Parallel()
	o := offered(t, basic, "upgradePolicy: Paused")
	asked, waiting := o.add("asked", "greeting: hi, extra: old"), o.add("waiting", "extra: old")
	o.ready(asked, waiting)
	runs := func(name, version, values string) {
		t.Helper()
		o.AwaitField(t, o.configMap(name), "data.chart", version)
		o.AwaitField(t, o.configMap(name), "data.values", values)
	}
	// It drops one value and adds another.
	next := with("values.schema.json", `{"additionalProperties": false, "properties": {"greeting": {"type": "string"}, "size": {"type": "integer", "default": 3}}}`)
	o.Annotate(t, asked, "krateo.io/upgrade-to-version", "1.1.0")
	o.redefine(o.publish("1.1.0", next))
	fresh := o.add("fresh", "size: 5")
	o.ready(fresh)
	runs("asked", "1.0.0", `{"extra":"old","greeting":"hi"}`)

	// A write through either version keeps what only the other knows.
	o.Annotate(t, harness.Named("composition.krateo.io/v1-0-0", o.kind, o.namespace, "fresh"), "note", "1")
	o.Annotate(t, harness.Named("composition.krateo.io/v1-1-0", o.kind, o.namespace, "waiting"), "note", "1")
	o.redefine("upgradePolicy: Manual")
	runs("asked", "1.1.0", `{"greeting":"hi"}`)
	runs("fresh", "1.1.0", `{"greeting":"hello","size":5}`)
	o.edit(waiting, "greeting: still")
	runs("waiting", "1.0.0", `{"extra":"old","greeting":"still"}`)

	o.edit(o.definition, o.publish("1.1.0", with("NOTES", "other content"))+", statusDataTemplate: [{forPath: a, expression: b}]")
	o.AwaitCondition(t, o.definition, "Ready", "InvalidChart", "other content")
	o.redefine(o.publish("1.1.0", next) + ", upgradePolicy: Automatic")
	runs("waiting", "1.1.0", `{"greeting":"still","size":3}`)
	o.redefine(o.publish("1.0.0", basic))
	runs("asked", "1.0.0", `{"extra":"old","greeting":"hi"}`)
	o.AwaitField(t, asked, "status.helmChartVersion", "1.0.0")
	o.expectRevisions("asked", "1 superseded, 2 superseded, 3 deployed")
}

func TestAFailedInstallHookIsRunAgain(t *testing.T) {
	t.Parallel()
	o := offered(t, with("templates/hook.yaml", `apiVersion: v1
kind: Pod
metadata: {name: prepare, annotations: {helm.sh/hook: pre-install}}
spec: {restartPolicy: Never, containers: [{name: c, image: i}]}`), "")
	one := o.add("one", "")
	for _, phase := range []corev1.PodPhase{corev1.PodFailed, corev1.PodSucceeded} {
		testenv.Eventually(t, func() error {
			var pod corev1.Pod
			if err := o.Get(t.Context(), client.ObjectKey{Namespace: o.namespace, Name: "prepare"}, &pod); err != nil {
				return err
			} else if pod.Status.Phase != corev1.PodPending {
				return fmt.Errorf("the hook is still the one that has %s", pod.Status.Phase)
			}
			pod.Status.Phase = phase
			return o.Status().Update(t.Context(), &pod)
		})
	}
	o.ready(one)
	o.expectRevisions("one", "1 failed, 2 deployed")
}

func TestAComposerThatIsKilledMidInstallRecovers(t *testing.T) {
	composer := cluster.Services["composer"]
	steady := offered(t, optional, "")
	steady.ready(steady.add("steady", ""))
	serve("/"+steady.chart+"-1.0.0.tgz", http.NotFound)
	o := offered(t, with("templates/hook.yaml", `apiVersion: v1
kind: Pod
metadata: {name: prepare, annotations: {helm.sh/hook: pre-install}}
spec: {restartPolicy: Never, containers: [{name: c, image: i}]}`), "")
	one := o.add("one", "")
	hook := func() (pod corev1.Pod) {
		testenv.Eventually(t, func() error {
			return o.Get(t.Context(), client.ObjectKey{Namespace: o.namespace, Name: "prepare"}, &pod)
		})
		return pod
	}
	first := hook()
	o.AwaitCondition(t, one, "Ready", "Creating", "being installed")
	composer.Kill()
	o.expectRevisions("one", "1 pending-install")
	o.Remove(t, &first)
	steady.drift("steady")
	testenv.Check(t, composer.Start())

	second := hook()
	second.Status.Phase = corev1.PodSucceeded
	testenv.Check(t, o.Status().Update(t.Context(), &second))
	o.ready(one)
	o.expectRevisions("one", "1 failed, 2 deployed")
	// Neither a restart nor a repair needs the chart, or makes a revision.
	steady.AwaitField(t, steady.configMap("steady"), "data.greeting", "hello")
	steady.expectRevisions("steady", "1 deployed")

	var pushed atomic.Value
	serve("/v1/metrics", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		pushed.Store(string(body))
	})
	installs := composer.Metric(fmt.Sprintf(`stocktake_composer_helm_duration_seconds_count{kind="%s",operation="install",result="success"}`, o.kind))
	testenv.Check(t, composer.Stop())
	if installs != 1 || !strings.Contains(fmt.Sprint(pushed.Load()), "stocktake.composer.reconcile.duration") {
		t.Errorf("it counted %v installs, and sent %.300q", installs, pushed.Load())
	}
	testenv.Check(t, composer.Start())
}
