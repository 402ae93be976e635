package e2e

import (
	"archive/zip"
	"bytes"
	"runtime"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// The timers are the chart's own, so each outage takes most of a minute.
func TestNothingIsCertainWhileAServiceIsStopped(t *testing.T) {
	namespace := cluster.Namespace(t)
	run(t, namespace, push(t, namespace, "app", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	scale := func(workload, replicas string) {
		testenv.Must(harness.Run("kubectl", "scale", "--namespace", harness.ReleaseNamespace, workload, "--replicas", replicas))(t)
	}
	for name, workload := range map[string]string{"watcher": "deploy/stocktake-watcher", "nats": "sts/stocktake-nats", "aggregator": "deploy/stocktake-aggregator"} {
		find := "find " + namespace + "-" + name + " -n " + namespace
		plugin.Await(t, find, 1, "Not found in")
		replicas := testenv.Must(harness.Run("kubectl", "get", "--namespace", harness.ReleaseNamespace, workload, "--output", "jsonpath={.spec.replicas}"))(t)
		t.Cleanup(func() { scale(workload, string(replicas)) })
		scale(workload, "0")
		testenv.Must(harness.Run("kubectl", "wait", "--namespace", harness.ReleaseNamespace, "--for=delete", "pods", "--timeout=2m", "--selector", "app.kubernetes.io/component="+name))(t)
		stopped := time.Now()
		run(t, namespace, push(t, namespace, name, "1"))
		plugin.Await(t, find, 3, "Not certain", "Stale")
		plugin.Await(t, "status --fail-under 100 -n "+namespace, 1, "is Stale")
		if name != "aggregator" {
			cluster.Await(t, scan, harness.State{Reason: "Stale"})
		}
		t.Logf("without the %s, all said so within %s", name, time.Since(stopped).Round(time.Second))
		scale(workload, string(replicas))
		plugin.Await(t, find, 0, "!Stale")
	}
	cluster.ExpectCreated(t, scan, 4)
}

func TestACronJobIsSearchedBetweenItsRuns(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	image, scan := push(t, namespace, "nightly", "1"), harness.NewScan(namespace)
	kubectl := func(args ...string) {
		testenv.Must(harness.Run("kubectl", append([]string{"--namespace", namespace}, args...)...))(t)
	}
	kubectl("create", "cronjob", "nightly", "--image", image, "--schedule", "0 0 29 2 *", "--", "/busybox", "true")
	cluster.Add(t, scan)
	find := "find " + namespace + "-nightly -n " + namespace
	plugin.Await(t, find, 3, "CronJob/nightly in "+namespace+" has no pod, and its image "+image+" was never scanned")

	kubectl("create", "job", "once", "--from", "cronjob/nightly")
	kubectl("wait", "--for=condition=Complete", "--timeout=2m", "job/once")
	kubectl("delete", "job", "once", "--cascade=foreground")
	plugin.Await(t, find, 0, image+" (by tag,", "CronJob/nightly nightly no /var/lib/dpkg/status", "!Missing")
	plugin.Await(t, "find absent -n "+namespace, 1, "Not found in 1 image")
}

func TestLog4ShellIsFoundInAnImageVolume(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	for name, text := range map[string]string{
		"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\n",
		"META-INF/maven/org.apache.logging.log4j/log4j-core/pom.properties": "groupId=org.apache.logging.log4j\nartifactId=log4j-core\nversion=2.14.1\n",
	} {
		testenv.Must(testenv.Must(archive.Create(name))(t).Write([]byte(text)))(t)
	}
	testenv.Check(t, archive.Close())
	libraries := registryHost + "/" + namespace + "/libraries:1"
	registry.Push(t, libraries, testenv.Must(ociimage.New(runtime.GOARCH, v1.Config{}, []ociimage.File{
		{Name: "log4j-core-2.14.1.jar", Mode: 0o644, Data: jar.Bytes()}, {Name: "broken.jar", Mode: 0o644, Data: []byte("no archive")},
	}))(t))
	pod := harness.NewPod(namespace, push(t, namespace, "app", "1"))
	pod.Name, pod.Spec.Volumes = "app", []corev1.Volume{{Name: "lib", VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: libraries}}}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "lib", MountPath: "/lib"}}
	start(t, pod)
	cluster.Add(t, harness.NewScan(namespace))
	plugin.Await(t, "find pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1?type=jar -n "+namespace, 0, "log4j-core 2.14.1 exact", "Pod/app volume/lib yes /log4j-core-2.14.1.jar")
	plugin.Await(t, "find log4j -n "+namespace, 3, "Similar names: log4j-core.")
	plugin.Await(t, "find log4j-core --version >=2.17.1 -n "+namespace, 1, "/broken.jar could not be read")
}
