package bench

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const (
	// podsPerGroup pods start with credentials, and as many start without.
	podsPerGroup = 100
	// The last podsLeftRunning pods are not deleted, so that memory is measured under load. Half have credentials.
	podsLeftRunning = 100
)

// createContainerLine matches the lines that containerd logs before and after it creates a measured container.
// It captures the time and the container's name.
var createContainerLine = regexp.MustCompile(
	`time="([^"]+)" level=info msg="CreateContainer within sandbox .*[nN]ame:\W*(measured-[a-z0-9]+)`,
)

type podStart struct {
	injected bool
	// admission is how long the request to create the pod took.
	admission time.Duration
}

// BenchmarkInjection starts pods with and without database credentials, alternately. It times the two steps that
// involve the injector: admission, and the runtime's creation of the container.
func BenchmarkInjection(b *testing.B) {
	cluster := connectToSandbox(b)
	vault := cluster.StartNodeVault(b)
	namespace := cluster.Namespace(b)
	role := vault.DatabaseRole(b, namespace, "1h", "2h")

	const pods = 2 * podsPerGroup
	starts := map[string]podStart{} // The key is the container's name.
	for i := range pods {
		containerName := "measured-" + strconv.Itoa(i)
		pod := harness.NewPod(namespace, os.Getenv("REGISTRY")+"/pause:1")
		pod.Spec.Containers[0].Name = containerName
		injected := i%2 == 1
		if injected {
			harness.OptIn(pod, "db.role", role)
		}

		starts[containerName] = podStart{injected: injected, admission: startPod(b, cluster, pod)}
		if i < pods-podsLeftRunning {
			cluster.Remove(b, pod)
		}
	}
	vault.AwaitLeases(b, role, podsLeftRunning/2)

	plain, injected := startupTimes(b, starts)
	if len(injected) != podsPerGroup || len(plain) != podsPerGroup {
		b.Fatalf("containerd logged %d injected and %d plain containers, want %d of each",
			len(injected), len(plain), podsPerGroup)
	}
	plainP50 := testenv.Milliseconds(testenv.Percentile(plain, 50))
	injectedP50 := testenv.Milliseconds(testenv.Percentile(injected, 50))
	injectedP99 := testenv.Milliseconds(testenv.Percentile(injected, 99))

	hideTimePerOp(b)
	b.ReportMetric(plainP50, "ms/plain-p50")
	b.ReportMetric(injectedP50, "ms/injected-p50")
	b.ReportMetric(injectedP99, "ms/injected-p99")
	b.ReportMetric(injectedP99-plainP50, "ms/added-p99")
	b.ReportMetric(injectedP50/plainP50, "ratio")
	pluginBytes := cluster.Metric(b, harness.ReleaseNamespace+"-nri", "nri", "process_resident_memory_bytes")
	b.ReportMetric(pluginBytes/megabyte, "MB/plugin")
	b.ReportMetric(residentMB(b, cluster, "injector"), "MB/injector")
}

// startPod creates the pod and waits until it is running. It returns the duration of the create request alone.
func startPod(b *testing.B, cluster *harness.Cluster, pod *corev1.Pod) time.Duration {
	start := time.Now()
	testenv.Check(b, cluster.Create(b.Context(), pod))
	admission := time.Since(start)

	waitUntil(b, func() error {
		if err := cluster.Get(b.Context(), client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		if pod.Status.Phase != corev1.PodRunning {
			return errors.New("the pod is not running yet")
		}
		return nil
	})
	return admission
}

// startupTimes adds each pod's admission time to the time that containerd's log shows for creating its container.
func startupTimes(b *testing.B, starts map[string]podStart) (plain, injected []time.Duration) {
	sandboxDir := filepath.Dir(os.Getenv("KUBECONFIG"))
	log := testenv.Must(os.ReadFile(filepath.Join(sandboxDir, "log/containerd.log")))(b)

	creationBegan := map[string]time.Time{}
	for _, match := range createContainerLine.FindAllStringSubmatch(string(log), -1) {
		loggedAt := testenv.Must(time.Parse(time.RFC3339Nano, match[1]))(b)
		containerName := match[2]

		began, ok := creationBegan[containerName]
		if !ok {
			creationBegan[containerName] = loggedAt
			continue
		}
		pod, ok := starts[containerName]
		if !ok {
			continue
		}

		total := pod.admission + loggedAt.Sub(began)
		if pod.injected {
			injected = append(injected, total)
		} else {
			plain = append(plain, total)
		}
	}
	return plain, injected
}
