package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const shortPodManifest = `
apiVersion: v1
kind: Pod
metadata: {name: flash}
spec:
  restartPolicy: Never
  containers: [{name: app, image: %q, args: ["2"]}]
`

// This test is serial because it kills the catalog and NATS.
func TestARollbackIsASecondWindowThoughTheCatalogAndNATSAreKilled(t *testing.T) {
	namespace := cluster.Namespace(t)
	vulnerable, fixed := registryHost+"/samples/log4j:1", pushImage(t, namespace, "fixed", "1")
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: "NoImagesInScope"})
	time.Sleep(time.Second)
	since := " -n " + namespace + " --since " + harness.Stamp(time.Now())

	addDeployment(t, namespace, "checkout", fmt.Sprintf("image: %q", vulnerable))
	firstStart, _ := awaitOnlyPod(t, namespace, vulnerable)
	rollOut := func(image, victim string) (started, othersGone time.Time) {
		killPods(t, victim)
		kubectlIn(t, namespace, "set", "image", "deployment/checkout", "app="+image)
		started, othersGone = awaitOnlyPod(t, namespace, image)
		time.Sleep(harness.HistoryTolerance + time.Second) // Otherwise one rollout could pass for the next.
		return started, othersGone
	}
	_, firstEnd := rollOut(fixed, "catalog")
	secondStart, _ := rollOut(vulnerable, "nats")
	killPods(t, "nats")
	_, secondEnd := rollOut(fixed, "catalog")

	// The demo's database is a sample, and that is all that may be missing.
	onlySample := harness.Matcher[harness.FindingsOutput]{
		Description: "no gap",
		Matches: func(output harness.FindingsOutput) bool {
			return len(output.Missing) == 1 && output.Missing[0].Kind == "SampleDatabase"
		},
	}
	windows := []catalogapi.TimeRange{{From: firstStart, To: firstEnd}, {From: secondStart, To: secondEnd}}
	found := plugin.AwaitAffected(t, log4Shell+since, catalogapi.Yes, harness.HasWindows(windows...), onlySample)
	for i, window := range found.Windows {
		t.Logf("window %d is off by %s and %s", i+1, window.From.Sub(windows[i].From), window.To.Sub(windows[i].To))
	}
	plugin.Await(t, "history deploy/checkout -n "+namespace, harness.ExitOK,
		"finding removed "+log4Shell, "finding added "+log4Shell, "log4j-core")

	brief := pushImage(t, namespace, "brief", "1")
	pod := cluster.AddYAML(t, namespace, fmt.Sprintf(shortPodManifest, brief))
	cluster.AwaitField(t, pod, "status.phase", "Succeeded")
	cluster.Remove(t, pod)
	hasEnded := harness.Matcher[harness.FindOutput]{
		Description: "a period that has ended",
		Matches: func(output harness.FindOutput) bool {
			return len(output.Results) == 1 && !output.Results[0].Period.To.IsZero()
		},
	}
	row := plugin.AwaitFind(t, packageOf(brief)+since, catalogapi.Yes, hasEnded).Results[0]
	lived := row.Period.To.Sub(row.Period.From)
	if row.Workload != "Pod/flash" || lived < time.Second || lived > 4*time.Second {
		t.Errorf("got %s for %s, want Pod/flash for two seconds", row.Workload, lived)
	}
}

// awaitOnlyPod returns when a pod was first seen running an image, and when every other pod had stopped.
func awaitOnlyPod(t *testing.T, namespace, image string) (started, othersGone time.Time) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var pods corev1.PodList
		testenv.Check(t, cluster.List(t.Context(), &pods, client.InNamespace(namespace)))
		others := 0
		for _, pod := range pods.Items {
			switch {
			case pod.Status.Phase != corev1.PodRunning:
			case pod.Spec.Containers[0].Image != image:
				others++
			case started.IsZero():
				started = time.Now()
			}
		}
		if started.IsZero() || others > 0 {
			return errors.New("the rollout has not finished")
		}
		return nil
	})
	return started, time.Now()
}
