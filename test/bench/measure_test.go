package bench

import (
	"os"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const megabyte = 1e6

const (
	// pollInterval is shorter than testenv.Eventually's longest, so that polling adds little to a measured time.
	pollInterval = 50 * time.Millisecond
	pollTimeout  = 10 * time.Minute
)

// connectToSandbox connects to the cluster that hack/e2e.sh starts, which has a real node.
func connectToSandbox(b *testing.B) *harness.Cluster {
	if os.Getenv("STOCKTAKE_E2E") == "" {
		b.Skip("this benchmark needs a real node; run it with its make target, such as make bench-latency")
	}
	config := testenv.Must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))(b)
	return testenv.Must(harness.Connect(b.Context(), config))(b)
}

// timeUntil calls action, and returns the time from that call until done returns nil.
func timeUntil(b *testing.B, action func(), done func() error) time.Duration {
	start := time.Now()
	action()
	for done() != nil {
		if time.Since(start) > pollTimeout {
			b.Fatal(done())
		}
		time.Sleep(pollInterval)
	}
	return time.Since(start)
}

// waitUntil polls until done returns nil, and returns how long that took.
func waitUntil(b *testing.B, done func() error) time.Duration {
	return timeUntil(b, func() {}, done)
}

// hideTimePerOp removes the default ns/op column, which would mostly measure a benchmark's setup.
func hideTimePerOp(b *testing.B) {
	b.ReportMetric(0, "ns/op")
}

// residentMB returns the current resident memory of a component in the release namespace.
func residentMB(b *testing.B, cluster *harness.Cluster, component string) float64 {
	return cluster.Metric(b, harness.ReleaseNamespace, component, "process_resident_memory_bytes") / megabyte
}

// peakMB returns the peak resident memory of a local process.
func peakMB(b *testing.B, process interface{ PeakResident() (float64, error) }) float64 {
	return testenv.Must(process.PeakResident())(b) / megabyte
}
