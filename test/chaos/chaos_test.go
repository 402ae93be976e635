// Package chaos injects faults into running scans, and checks the guarantees all the while. The
// services, the API server and a NATS cluster of three are real; the node is a stand-in.
package chaos

import (
	"flag"
	"math/rand/v2"
	"net/url"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

var (
	count = flag.Int("faults", len(faults), "how many faults to inject")
	seed  = flag.Uint64("seed", 1, "decides the faults and the workload, though not the timing; 0 picks one")
)

const (
	maxJobs = 4
	// settleWithin is the promise after the last fault. Here it includes the Jobs and their retries.
	settleWithin = time.Minute
)

func TestFaults(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64N(1e9) + 1
	}
	t.Logf("repeat this with: make chaos SEED=%d FAULTS=%d", *seed, *count)
	cluster := rig.For(t)
	cluster.Env = []string{"STOCKTAKE_LEASE_DURATION=4s"} // so that faults cost leaders their leases
	cluster.Proxy = rig.NewFaultProxy(t, testenv.Must(url.Parse(cluster.Config.Host))(t).Host)
	testenv.Check(t, cluster.Install(harness.ReleaseNamespace, "--values", harness.Chart()+"/values-ha.yaml", "--values", "values.yaml"))
	w := newWorld(t, cluster, rand.New(rand.NewPCG(*seed, 0)))
	w.settle()
	testenv.Check(t, cluster.NATS.Backup())

	var (
		deck    []int
		slowest time.Duration
	)
	for i := 1; i <= *count && !t.Failed(); i++ {
		if len(deck) == 0 { // every kind comes up once before any comes again
			deck = w.random.Perm(len(faults))
		}
		w.stir()
		w.pause(0, 1500*time.Millisecond)
		fault := faults[deck[0]]
		t.Logf("fault %d: %s %s", i, fault.name, fault.inject(w))
		w.checkSecrecy()
		// Most faults land on a system that is still recovering from the last.
		if deck = deck[1:]; len(deck) == 0 || i == *count {
			took := w.settle()
			slowest = max(slowest, took)
			t.Logf("settled in %s", took.Round(100*time.Millisecond))
		}
	}
	w.checkIdle()
	w.checkSecrecy()
	if peak := w.peak(); peak > maxJobs+1 {
		t.Errorf("gentle: %d Jobs were active at once, under a cap of %d", peak, maxJobs)
	}
	t.Logf("%s; at most %d active; the slowest settling took %s", w.referee, w.peak(), slowest.Round(100*time.Millisecond))
	for _, service := range cluster.Services {
		service.Kill() // one that has just lost its Lease would not stop cleanly
	}
}
