package bench

import (
	"errors"
	"os"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// BenchmarkApplyToReady compares a scan of one small image with a Job that does nothing.
func BenchmarkApplyToReady(b *testing.B) {
	cluster := connectToSandbox(b)
	busybox := os.Getenv("REGISTRY") + "/busybox:1"

	namespace := cluster.Namespace(b)
	pod := harness.NewPod(namespace, busybox)
	pod.Spec.Containers[0].Command = []string{"sleep", "86400"}
	cluster.Add(b, pod)
	testenv.Must(harness.Run("kubectl", "wait", "--namespace", namespace, "--for=condition=Ready", "pod/"+pod.Name))(b)

	var scanTotal, emptyJobTotal time.Duration
	for b.Loop() {
		scan, elapsed := timeScan(b, cluster, namespace, 1)
		scanTotal += elapsed
		cluster.Remove(b, scan)

		emptyJobTotal += timeJob(b, cluster, newJob(namespace, "nothing-", emptyContainer(busybox)))
	}

	hideTimePerOp(b)
	b.ReportMetric(scanTotal.Seconds()/float64(b.N), "s/scan")
	b.ReportMetric(emptyJobTotal.Seconds()/float64(b.N), "s/empty-job")
	b.ReportMetric(scanTotal.Seconds()/emptyJobTotal.Seconds(), "ratio")
	for _, service := range rig.Names {
		b.ReportMetric(residentMB(b, cluster, service), "MB/"+service)
	}
}

// timeScan creates a scan of the namespace, and returns it with the time until its first run completed.
func timeScan(
	b *testing.B, cluster *harness.Cluster, namespace string, images int,
) (*kusari.NamespaceScan, time.Duration) {
	scan := harness.NewScan(namespace)
	scan.Name = harness.Name(b)

	create := func() { cluster.Add(b, scan) }
	completed := func() error { return cluster.Check(b, scan, harness.Completed(1, int32(images))) }
	return scan, timeUntil(b, create, completed)
}

// timeJob creates the Job, and returns the time until it finished.
func timeJob(b *testing.B, cluster *harness.Cluster, job *batchv1.Job) time.Duration {
	create := func() { cluster.Add(b, job) }
	finished := func() error {
		if err := cluster.Get(b.Context(), client.ObjectKeyFromObject(job), job); err != nil {
			return err
		}
		if !harness.Finished(job) {
			return errors.New("the Job has not finished")
		}
		return nil
	}
	return timeUntil(b, create, finished)
}

func newJob(namespace, generateName string, container corev1.Container) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: generateName}}
	job.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{container},
	}
	return job
}

// emptyContainer exits at once, so the duration of its Job is the overhead of Kubernetes alone.
func emptyContainer(busyboxImage string) corev1.Container {
	return corev1.Container{Name: "c", Image: busyboxImage, Command: []string{"true"}}
}
