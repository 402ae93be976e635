package bench

import (
	"errors"
	"os"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

func realNode(b *testing.B) *harness.Cluster {
	if os.Getenv("STOCKTAKE_E2E") == "" {
		b.Skip("this needs a real node; run make bench-latency")
	}
	config := testenv.Must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))(b)
	return testenv.Must(harness.Connect(b.Context(), config))(b)
}

// timed polls far more often than testenv.Eventually, so that the wait adds little.
func timed(b *testing.B, begin func(), check func() error) time.Duration {
	start := time.Now()
	for begin(); check() != nil; time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > 10*time.Minute {
			b.Fatal(check())
		}
	}
	return time.Since(start)
}

// BenchmarkApplyToReady compares a scan of one small image with a Job that does nothing.
func BenchmarkApplyToReady(b *testing.B) {
	cluster, busybox := realNode(b), os.Getenv("REGISTRY")+"/busybox:1"
	namespace := cluster.Namespace(b)
	pod := harness.NewPod(namespace, busybox)
	pod.Spec.Containers[0].Command = []string{"sleep", "86400"}
	cluster.Add(b, pod)
	testenv.Must(harness.Run("kubectl", "wait", "--namespace", namespace, "--for=condition=Ready", "pod/"+pod.Name))(b)

	var scanning, nothing time.Duration
	for b.Loop() {
		scan := harness.NewScan(namespace)
		scan.Name = harness.Name(b)
		scanning += timed(b, func() { cluster.Add(b, scan) }, func() error { return cluster.Check(b, scan, harness.Completed(1, 1)) })
		cluster.Remove(b, scan)

		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "nothing-"}}
		job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "c", Image: busybox, Command: []string{"true"}}}}
		nothing += timed(b, func() { cluster.Add(b, job) }, func() error {
			if err := cluster.Get(b.Context(), client.ObjectKeyFromObject(job), job); err != nil || harness.Finished(job) {
				return err
			}
			return errors.New("the Job has not finished")
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(scanning.Seconds()/float64(b.N), "s/scan")
	b.ReportMetric(nothing.Seconds()/float64(b.N), "s/empty-job")
	b.ReportMetric(scanning.Seconds()/nothing.Seconds(), "ratio")
	for _, service := range rig.Names {
		b.ReportMetric(resident(b, cluster, service)/1e6, "MB/"+service)
	}
}

func resident(b *testing.B, cluster *harness.Cluster, service string) (bytes float64) {
	return cluster.Metric(b, harness.ReleaseNamespace, service, "process_resident_memory_bytes")
}
