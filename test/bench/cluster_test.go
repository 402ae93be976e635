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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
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
	syftTime := runJobs(b, cluster, refs, syft)
	b.ReportMetric(syftTime.Seconds(), "s/syft")
	b.ReportMetric(runJobs(b, cluster, refs, empty).Seconds(), "s/empty-jobs")

	measureScan := func(name string) {
		scanTime := timeScanAndCleanUp(b, cluster, namespace, len(refs))
		b.ReportMetric(scanTime.Seconds(), "s/"+name)
		b.ReportMetric(scanTime.Seconds()/syftTime.Seconds(), "of-syft/"+name)
	}
	measureScan("no-cache")
	enableLayerCache(b, cluster)
	measureScan("empty-cache")
	measureScan("full-cache")
}

// timeScanAndCleanUp times a new scan of the namespace. It returns after the scan and its Jobs are deleted.
func timeScanAndCleanUp(b *testing.B, cluster *harness.Cluster, namespace string, images int) time.Duration {
	scan, elapsed := timeScan(b, cluster, namespace, images)
	cluster.Remove(b, scan)
	cluster.AwaitJobs(b, scan, 0)
	return elapsed
}

func enableLayerCache(b *testing.B, cluster *harness.Cluster) {
	cluster.Add(b, harness.NewPVC(harness.ReleaseNamespace, "layers", corev1.ReadWriteOnce))
	testenv.Must(harness.Run(
		"helm", "upgrade", "stocktake", harness.Chart(), "--namespace", harness.ReleaseNamespace,
		"--reuse-values", "--wait", "--set=jobs.cache.claimName=layers",
	))(b)
	time.Sleep(10 * time.Second) // The new dispatcher needs time to take over from the old one.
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
