package bench

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// maxConcurrentJobs is the chart's default for jobs.maxConcurrent.
const maxConcurrentJobs = 10

// BenchmarkTwentyImages compares a scan, from apply to Ready, with running one Syft Job for each image.
func BenchmarkTwentyImages(b *testing.B) {
	cluster := connectToSandbox(b)
	registryHost := os.Getenv("REGISTRY")
	refs := newCorpus(b, registryHost).pushSharedBaseImages()

	namespace := cluster.Namespace(b)
	for _, ref := range refs {
		cluster.Add(b, harness.NewPod(namespace, ref))
	}
	testenv.Must(harness.Run(
		"kubectl", "wait", "--namespace", namespace, "--for=condition=Ready", "pods", "--all", "--timeout=10m",
	))(b)

	syftImage := registryHost + "/syft:1"
	registry.Push(b, syftImage, testenv.Must(ociimage.FromProgram(testenv.NeedTool(b, "syft"), runtime.GOARCH))(b))
	syft := func(ref string) corev1.Container { return syftContainer(syftImage, ref) }
	empty := func(string) corev1.Container { return emptyContainer(registryHost + "/busybox:1") }
	// One untimed Job pulls Syft's image, because the node already has the scanner's.
	runJobs(b, cluster, refs[:1], syft)

	hideTimePerOp(b)
	b.ReportMetric(runJobs(b, cluster, refs, syft).Seconds(), "s/syft")
	emptyTime := runJobs(b, cluster, refs, empty)
	b.ReportMetric(emptyTime.Seconds(), "s/empty-jobs")

	fmt.Println("\n| Scan | Time | Over the empty Jobs | Requests | Pulls | Most downloads of one blob | Bytes |")
	measure := func(name string, scan *kusari.NamespaceScan, run int64, start func()) {
		traffic := harness.WatchRegistry(b, "")
		completed := harness.Completed(run, int32(len(refs)))
		elapsed := timeUntil(b, start, func() error { return cluster.Check(b, scan, completed) })
		got := traffic()
		mostDownloads := slices.Max(slices.AppendSeq([]int{0}, maps.Values(got.BlobGETs)))
		fmt.Printf("| %s | %.1f s | %.2f | %d | %d | %d | %.1f MB |\n", name, elapsed.Seconds(),
			elapsed.Seconds()/emptyTime.Seconds(), got.Requests, got.ManifestGETs, mostDownloads, float64(got.Bytes)/megabyte)
		if mostDownloads > 1 || run > 1 && got.ManifestGETs > 0 {
			b.Errorf("%s: a blob was downloaded twice, or a rescan made a pull", name)
		}
	}

	scan := harness.NewScan(namespace)
	scan.Spec.Output, scan.Spec.Schedule = kusari.Output{}, kusari.Schedule{Interval: "1m"}
	measure("Default values, with an empty cache", scan, 1, func() { cluster.Add(b, scan) })
	time.Sleep(time.Until(scan.Status.NextScheduledScanAt.Time))
	measure("Its scheduled rescan", scan, 2, func() {})
}

func syftContainer(syftImage, ref string) corev1.Container {
	container := corev1.Container{Name: "c", Image: syftImage, Args: syftArgs(ref, "/tmp/sbom.json")}
	for _, variable := range append(syftEnv, "SYFT_REGISTRY_INSECURE_SKIP_TLS_VERIFY=true") {
		name, value, _ := strings.Cut(variable, "=")
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
	}
	return container
}

// runJobs runs one Job for each ref, at most maxConcurrentJobs at a time, and returns how long they took in total.
func runJobs(
	b *testing.B, cluster *harness.Cluster, refs []string, containerFor func(ref string) corev1.Container,
) time.Duration {
	namespace := cluster.Namespace(b)
	started := 0
	return waitUntil(b, func() error {
		succeeded := countSucceededJobs(b, cluster, namespace)
		for started < min(len(refs), succeeded+maxConcurrentJobs) {
			cluster.Add(b, newJob(namespace, "job-", containerFor(refs[started])))
			started++
		}
		if succeeded < len(refs) {
			return fmt.Errorf("%d of %d Jobs have finished", succeeded, len(refs))
		}
		return nil
	})
}

// countSucceededJobs stops the benchmark if any Job has failed.
func countSucceededJobs(b *testing.B, cluster *harness.Cluster, namespace string) int {
	var jobs batchv1.JobList
	testenv.Check(b, cluster.List(b.Context(), &jobs, client.InNamespace(namespace)))

	succeeded := 0
	for _, job := range jobs.Items {
		if job.Status.Failed > 0 {
			b.Fatalf("the Job %s failed", job.Name)
		}
		succeeded += int(job.Status.Succeeded)
	}
	return succeeded
}
