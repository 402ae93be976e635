package composer

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"

	otlpmetrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// hookChart has a pre-install hook. No kubelet runs, so the install waits until the test sets the pod's phase.
var hookChart = basicChartWith(harness.Files{"templates/hook.yaml": `apiVersion: v1
kind: Pod
metadata: {name: prepare, annotations: {helm.sh/hook: pre-install}}
spec: {restartPolicy: Never, containers: [{name: c, image: i}]}`})

// awaitPendingHook waits until hookChart's pod exists and has not finished.
func (f *fixture) awaitPendingHook() *corev1.Pod {
	f.Helper()
	pod := &corev1.Pod{}
	testenv.Eventually(f.T, func() error {
		if err := f.Get(f.Context(), client.ObjectKey{Namespace: f.namespace, Name: "prepare"}, pod); err != nil {
			return err
		}
		if pod.Status.Phase != corev1.PodPending {
			return fmt.Errorf("the previous hook pod still exists, in the phase %s", pod.Status.Phase)
		}
		return nil
	})
	return pod
}

func (f *fixture) finishHook(phase corev1.PodPhase) {
	f.Helper()
	pod := f.awaitPendingHook()
	pod.Status.Phase = phase
	testenv.Check(f.T, f.Status().Update(f.Context(), pod))
}

func TestAFailedInstallHookIsRunAgain(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, hookChart, "")
	one := f.addInstance("one", "")

	f.finishHook(corev1.PodFailed)
	f.finishHook(corev1.PodSucceeded)

	f.awaitReady(one)
	f.expectRevisions("one", "1 failed", "2 deployed")
}

func TestTheComposerRecoversFromBeingKilledDuringAnInstall(t *testing.T) {
	composer := cluster.Services["composer"]

	// This instance is installed before the crash, and its chart is then removed from the server.
	steady := newReadyFixture(t, secretChart, "")
	steady.awaitReady(steady.addInstance("steady", ""))
	serve("/"+steady.chartName+"-1.0.0.tgz", http.NotFound)

	f := newReadyFixture(t, hookChart, "")
	one := f.addInstance("one", "")
	firstHook := f.awaitPendingHook()
	f.AwaitCondition(t, one, "Ready", "Creating", "being installed")

	composer.Kill()
	f.expectRevisions("one", "1 pending-install")
	f.Remove(t, firstHook)
	steady.causeDrift("steady")
	testenv.Check(t, composer.Start())

	f.finishHook(corev1.PodSucceeded)
	f.awaitReady(one)
	f.expectRevisions("one", "1 failed", "2 deployed")

	// Neither the restart nor the repair needs the chart or creates a revision.
	steady.AwaitField(t, steady.configMap("steady"), "data.greeting", "hello")
	steady.expectRevisions("steady", "1 deployed")
}

// collector stands in for an OTLP collector. Its keys are the names of the metrics that it has received.
type collector struct{ names sync.Map }

func (c *collector) handle(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	// An export request has the same encoding as MetricsData.
	var data otlpmetrics.MetricsData
	if err := proto.Unmarshal(body, &data); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	for _, resource := range data.ResourceMetrics {
		for _, scope := range resource.ScopeMetrics {
			for _, metric := range scope.Metrics {
				c.names.Store(metric.Name, true)
			}
		}
	}
}

func TestMetricsAreServedAndArePushedAtShutdown(t *testing.T) {
	composer := cluster.Services["composer"]
	var received collector
	serve("/v1/metrics", received.handle)

	f := newReadyFixture(t, basicChart, "")
	f.awaitReady(f.addInstance("one", ""))
	installs := composer.Metric("stocktake_composer_helm_duration_seconds_count",
		"kind", f.kind, "operation", "install", "result", "success")
	if installs != 1 {
		t.Errorf("the composer counted %v installs, want 1", installs)
	}

	testenv.Check(t, composer.Stop())
	if _, ok := received.names.Load("stocktake.composer.reconcile.duration"); !ok {
		t.Error("the collector did not receive stocktake.composer.reconcile.duration")
	}
	testenv.Check(t, composer.Start())
}
