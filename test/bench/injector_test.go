package bench

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// creation matches the two lines that containerd logs around creating a container.
var creation = regexp.MustCompile(`time="([^"]+)" level=info msg="CreateContainer within sandbox .*[nN]ame:\W*(measured-[a-z0-9]+)`)

// BenchmarkInjection starts pods with and without a database login, in turn. It times the two
// steps that the injector is part of: admission, and the runtime's creation of the container.
func BenchmarkInjection(b *testing.B) {
	const each = 100
	cluster := realNode(b)
	vault, namespace := cluster.StartNodeVault(b), cluster.Namespace(b)
	role := vault.DatabaseRole(b, namespace, "1h", "2h")
	took, injected := map[string]time.Duration{}, map[string]bool{}
	for i := range 2 * each {
		pod := harness.NewPod(namespace, os.Getenv("REGISTRY")+"/pause:1")
		name := "measured-" + strconv.Itoa(i)
		if pod.Spec.Containers[0].Name, injected[name] = name, i%2 == 1; injected[name] {
			harness.OptIn(pod, "db.role", role)
		}
		start := time.Now()
		testenv.Check(b, cluster.Create(b.Context(), pod))
		took[name] = time.Since(start)
		timed(b, func() {}, func() error {
			if err := cluster.Get(b.Context(), client.ObjectKeyFromObject(pod), pod); err != nil || pod.Status.Phase == corev1.PodRunning {
				return err
			}
			return errors.New("the pod does not run yet")
		})
		if i < 2*each-100 { // the last stay, for the figures of memory
			cluster.Remove(b, pod)
		}
	}
	vault.AwaitLeases(b, role, 50)

	log, began := testenv.Must(os.ReadFile(filepath.Join(filepath.Dir(os.Getenv("KUBECONFIG")), "log/containerd.log")))(b), map[string]time.Time{}
	times := map[bool][]time.Duration{}
	for _, line := range creation.FindAllStringSubmatch(string(log), -1) {
		if at, name := testenv.Must(time.Parse(time.RFC3339Nano, line[1]))(b), line[2]; began[name].IsZero() {
			began[name] = at
		} else if admission, ours := took[name]; ours {
			times[injected[name]] = append(times[injected[name]], admission+at.Sub(began[name]))
		}
	}
	if len(times[true]) != each || len(times[false]) != each {
		b.Fatalf("containerd logged %d and %d creations, want %d of each", len(times[true]), len(times[false]), each)
	}
	ms := func(injected bool, percentile int) float64 {
		return slices.Sorted(slices.Values(times[injected]))[each*percentile/100-1].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(false, 50), "ms/plain-p50")
	b.ReportMetric(ms(true, 50), "ms/injected-p50")
	b.ReportMetric(ms(true, 99), "ms/injected-p99")
	b.ReportMetric(ms(true, 99)-ms(false, 50), "ms/added-p99")
	b.ReportMetric(ms(true, 50)/ms(false, 50), "ratio")
	b.ReportMetric(cluster.Metric(b, harness.ReleaseNamespace+"-nri", "nri", "process_resident_memory_bytes")/1e6, "MB/plugin")
	b.ReportMetric(resident(b, cluster, "injector")/1e6, "MB/injector")
}
