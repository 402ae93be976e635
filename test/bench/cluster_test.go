package bench

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// concurrency is the chart's default cap.
const concurrency = 10

// BenchmarkTwentyImages compares a scan, from apply to Ready, with one Job of Syft's for each image.
func BenchmarkTwentyImages(b *testing.B) {
	cluster, host := realNode(b), os.Getenv("REGISTRY")
	refs, namespace := newCorpus(b, host).onOneBase(), cluster.Namespace(b)
	for _, ref := range refs {
		cluster.Add(b, harness.NewPod(namespace, ref))
	}
	testenv.Must(harness.Run("kubectl", "wait", "--namespace", namespace, "--for=condition=Ready", "pods", "--all", "--timeout=10m"))(b)
	scan := func() time.Duration {
		scan := harness.NewScan(namespace)
		scan.Name = harness.Name(b)
		defer cluster.AwaitJobs(b, scan, 0)
		defer cluster.Remove(b, scan)
		return timed(b, func() { cluster.Add(b, scan) }, func() error { return cluster.Check(b, scan, harness.Completed(1, int32(len(refs)))) })
	}

	syftImage := host + "/syft:1"
	registry.Push(b, syftImage, testenv.Must(ociimage.FromProgram(testenv.NeedTool(b, "syft"), runtime.GOARCH))(b))
	syft := func(ref string) corev1.Container {
		c := corev1.Container{Name: "c", Image: syftImage, Args: syftArgs(ref, "/tmp/sbom.json")}
		for _, variable := range append(syftEnv, "SYFT_REGISTRY_INSECURE_SKIP_TLS_VERIFY=true") {
			name, value, _ := strings.Cut(variable, "=")
			c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
		}
		return c
	}
	runJobs(b, cluster, refs[:1], syft) // the node then has its image, as it has ours

	b.ReportMetric(0, "ns/op")
	theirs := runJobs(b, cluster, refs, syft)
	b.ReportMetric(theirs.Seconds(), "s/syft")
	b.ReportMetric(runJobs(b, cluster, refs, func(string) corev1.Container {
		return corev1.Container{Name: "c", Image: host + "/busybox:1", Command: []string{"true"}}
	}).Seconds(), "s/empty-jobs")
	report := func(name string, took time.Duration) {
		b.ReportMetric(took.Seconds(), "s/"+name)
		b.ReportMetric(took.Seconds()/theirs.Seconds(), "of-syft/"+name)
	}
	report("no-cache", scan())

	cluster.Add(b, harness.NewPVC(harness.ReleaseNamespace, "layers", corev1.ReadWriteOnce))
	testenv.Must(harness.Run("helm", "upgrade", "stocktake", harness.Chart(), "--namespace", harness.ReleaseNamespace, "--reuse-values", "--wait", "--set=jobs.cache.claimName=layers"))(b)
	time.Sleep(10 * time.Second) // for the old dispatcher to hand over
	report("empty-cache", scan())
	report("full-cache", scan())
}

// runJobs keeps concurrency Jobs active until each ref has had one.
func runJobs(b *testing.B, cluster *harness.Cluster, refs []string, container func(ref string) corev1.Container) time.Duration {
	namespace, started := cluster.Namespace(b), 0
	return timed(b, func() {}, func() error {
		var jobs batchv1.JobList
		testenv.Check(b, cluster.List(b.Context(), &jobs, client.InNamespace(namespace)))
		finished := 0
		for _, job := range jobs.Items {
			if finished += int(job.Status.Succeeded); job.Status.Failed > 0 {
				b.Fatalf("%s failed", job.Name)
			}
		}
		for ; started < min(len(refs), finished+concurrency); started++ {
			job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "job-"}}
			job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{container(refs[started])}}
			cluster.Add(b, job)
		}
		if finished < len(refs) {
			return fmt.Errorf("%d Jobs have finished", finished)
		}
		return nil
	})
}
