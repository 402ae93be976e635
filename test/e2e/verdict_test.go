package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

// stopComponent scales a Deployment or StatefulSet of the release to zero, and waits until its pods are gone.
// It is scaled back when restart is called or the test ends.
func stopComponent(t *testing.T, kind, component string) (restart func()) {
	t.Helper()
	workload := harness.Named("apps/v1", kind, harness.ReleaseNamespace, "stocktake-"+component)
	refresh(t, workload)
	scale := func(replicas string) {
		kubectlIn(t, harness.ReleaseNamespace, "scale", strings.ToLower(kind), workload.GetName(), "--replicas", replicas)
	}
	restart = func() { scale(harness.Field(workload, "spec.replicas")) }
	t.Cleanup(restart)

	scale("0")
	kubectlIn(t, harness.ReleaseNamespace,
		"wait", "--for=delete", "pods", "--timeout=2m", "--selector", "app.kubernetes.io/component="+component)
	return restart
}

// This test is serial because it stops the services. Each outage lasts at least the aggregator's --stale-after.
func TestNothingIsCertainWhileAServiceIsStopped(t *testing.T) {
	namespace := cluster.Namespace(t)
	runImages(t, namespace, pushImage(t, namespace, "app", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))

	isStale := has.ScanProblem(kusari.ReasonStale)
	for _, outage := range []struct{ kind, component string }{
		{kind: "Deployment", component: "watcher"},
		{kind: "StatefulSet", component: "nats"},
		{kind: "Deployment", component: "aggregator"},
	} {
		// The query is for the package of an image that starts during the outage.
		query := fmt.Sprintf("%[1]s-%[2]s -n %[1]s", namespace, outage.component)
		plugin.AwaitFind(t, query, catalogapi.No)

		restart := stopComponent(t, outage.kind, outage.component)
		stoppedAt := time.Now()
		runImages(t, namespace, pushImage(t, namespace, outage.component, "1"))
		plugin.AwaitFind(t, query, catalogapi.NotCertain, isStale)
		plugin.AwaitStatus(t, "--fail-under 100 -n "+namespace, harness.ExitNo, has.ScanReason(kusari.ReasonStale))
		if outage.component != "aggregator" { // Only the aggregator writes the status.
			cluster.Await(t, scan, harness.State{Reason: kusari.ReasonStale})
		}
		t.Logf("without the %s, the scan was stale within %s", outage.component, time.Since(stoppedAt).Round(time.Second))

		restart()
		plugin.AwaitFind(t, query, catalogapi.Yes, has.No(isStale))
	}
	cluster.ExpectCreated(t, scan, 4)
}

func TestACronJobIsSearchedBetweenItsRuns(t *testing.T) {
	t.Parallel()
	const leapDay = "0 0 29 2 *"
	namespace := cluster.Namespace(t)
	image := pushImage(t, namespace, "nightly", "1")
	kubectlIn(t, namespace,
		"create", "cronjob", "nightly", "--image", image, "--schedule", leapDay, "--", "/busybox", "true")
	cluster.Add(t, harness.NewScan(namespace))
	query := namespace + "-nightly -n " + namespace
	plugin.AwaitFind(t, query, catalogapi.NotCertain, has.Missing("WorkloadNotScanned", "CronJob/nightly", image))

	kubectlIn(t, namespace, "create", "job", "once", "--from", "cronjob/nightly")
	kubectlIn(t, namespace, "wait", "--for=condition=Complete", "--timeout=2m", "job/once")
	kubectlIn(t, namespace, "delete", "job", "once", "--cascade=foreground")
	plugin.AwaitFind(t, query, catalogapi.Yes, has.NothingMissing(), has.Result(has.Row{
		Path:      dpkgStatus,
		Image:     image,
		ByTag:     true,
		Workload:  "CronJob/nightly",
		Container: "nightly",
		Running:   new(false),
	}))
	plugin.AwaitFind(t, "absent -n "+namespace, catalogapi.No, has.Searched(1, 1))
}

// log4jJAR returns a JAR with only the metadata of log4j-core 2.14.1.
func log4jJAR(t *testing.T) []byte {
	const (
		pomPath = "META-INF/maven/org.apache.logging.log4j/log4j-core/pom.properties"
		pom     = "groupId=org.apache.logging.log4j\nartifactId=log4j-core\nversion=2.14.1\n"
	)
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	for name, text := range map[string]string{"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\n", pomPath: pom} {
		file := testenv.Must(archive.Create(name))(t)
		testenv.Must(file.Write([]byte(text)))(t)
	}
	testenv.Check(t, archive.Close())
	return jar.Bytes()
}

func TestLog4ShellIsFoundInAnImageVolume(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	libraries := registryHost + "/" + namespace + "/libraries:1"
	registry.Push(t, libraries, testenv.Must(ociimage.New(runtime.GOARCH, v1.Config{}, []ociimage.File{
		{Name: "log4j-core-2.14.1.jar", Mode: 0o644, Data: log4jJAR(t)},
		{Name: "broken.jar", Mode: 0o644, Data: []byte("no archive")},
	}))(t))
	pod := harness.NewPod(namespace, pushImage(t, namespace, "app", "1"))
	pod.Name = "app"
	pod.Spec.Volumes = []corev1.Volume{{
		Name:         "lib",
		VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: libraries}},
	}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "lib", MountPath: "/lib"}}
	runPod(t, pod)
	cluster.Add(t, harness.NewScan(namespace))

	const purl = "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1?type=jar"
	inNamespace := " -n " + namespace
	plugin.AwaitFind(t, purl+inNamespace, catalogapi.Yes, has.Result(has.Row{
		Package:   "log4j-core",
		Version:   "2.14.1",
		Path:      "/log4j-core-2.14.1.jar",
		Match:     catalogapi.MatchExact,
		Workload:  "Pod/app",
		Container: "volume/lib",
		Running:   new(true),
	}))
	plugin.AwaitFind(t, "log4j"+inNamespace, catalogapi.NotCertain, has.Similar("log4j-core"))
	plugin.AwaitFind(t, "log4j-core --version >=2.17.1"+inNamespace, catalogapi.No,
		has.Note("FileUnreadable", "/broken.jar"))
}
