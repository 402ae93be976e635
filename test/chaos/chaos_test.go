// Package chaos injects faults into running scans, and checks that these invariants hold:
//
//   - Every running image is scanned, and status converges on the running images after the last fault.
//   - Status lists only SBOMs that were written, and a Ready scan omits no running image.
//   - Each location in an ImageScan or an event holds an SBOM with its checksum, to the end of the test.
//   - The catalog ends up searching every running image.
//   - The history has nothing that did not run, and lacks nothing that did, outside the gaps that it records.
//   - An image that was scanned successfully gets no second Job in the same run.
//   - The limit on concurrent Jobs holds, and an idle system does not write to the API server.
//   - No registry password appears in a log, in NATS's files or in an object other than a Secret.
//
// The services, the catalog, the API server and a three-server NATS cluster are real. The node is simulated.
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
	faultCount = flag.Int("faults", len(faults), "how many faults to inject")
	seed       = flag.Uint64("seed", 1, "seed for the faults and the workload, but not the timing; 0 picks a random seed")
)

const (
	// maxJobs must equal jobs.maxConcurrent in values.yaml.
	maxJobs = 4
	// recoveryTimeout is how long status may take to converge after a fault, including Jobs and their retries.
	recoveryTimeout = time.Minute
	// logPrecision is what logged durations are rounded to.
	logPrecision = 100 * time.Millisecond
)

func TestInvariantsHoldUnderFaults(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64N(1e9) + 1
	}
	t.Logf("repeat this with: make chaos SEED=%d FAULTS=%d", *seed, *faultCount)

	cluster := installHighlyAvailable(t)
	s := newScenario(t, cluster, rand.New(rand.NewPCG(*seed, 0)))
	s.awaitConvergence()
	testenv.Check(t, cluster.NATS.Backup()) // The rollback fault needs a backup to restore.

	slowestRecovery := s.injectFaults(*faultCount)

	s.checkHistory()
	s.checkNoWritesWhenIdle()
	s.checker.checkNothingWasOverwritten()
	s.checkNoPasswordLeak()
	if peak := s.peakActiveJobs(); peak > maxJobs+1 {
		t.Errorf("%d Jobs were active at once, but the limit is %d", peak, maxJobs)
	}
	t.Logf("%s; at most %d Jobs were active; the slowest recovery took %s",
		s.checker.summary(), s.peakActiveJobs(), slowestRecovery.Round(logPrecision))

	// A service that has just lost its Lease would exit with an error, which the rig's cleanup reports as a failure.
	for _, service := range cluster.Services {
		service.Kill()
	}
}

// installHighlyAvailable starts two replicas of each service, which reach the API server through a fault proxy.
func installHighlyAvailable(t *testing.T) *rig.Rig {
	cluster := rig.For(t)
	// The Leases are short so that a fault lasts long enough for a leader to lose its Lease.
	cluster.Env = []string{"STOCKTAKE_LEASE_DURATION=4s"}
	apiServer := testenv.Must(url.Parse(cluster.Config.Host))(t)
	cluster.Proxy = rig.NewFaultProxy(t, apiServer.Host)

	testenv.Check(t, cluster.Install(harness.ReleaseNamespace,
		"--values", harness.Chart()+"/values-ha.yaml",
		"--values", "values.yaml",
	))
	return cluster
}

// injectFaults injects faults in rounds, each of which has every kind of fault once, in random order.
// It waits for recovery only after a round, so most faults hit a system that is still recovering.
func (s *scenario) injectFaults(count int) (slowestRecovery time.Duration) {
	var round []int // The indexes into faults that are left in this round.
	for number := 1; number <= count && !s.t.Failed(); number++ {
		if len(round) == 0 {
			round = s.random.Perm(len(faults))
		}
		next := faults[round[0]]
		round = round[1:]

		s.churn()
		s.runFor(0, 1500*time.Millisecond)
		detail := next.inject(s)
		s.t.Logf("fault %d: %s %s", number, next.name, detail)
		s.checkNoPasswordLeak()

		if len(round) == 0 || number == count {
			recovery := s.awaitConvergence()
			slowestRecovery = max(slowestRecovery, recovery)
			s.t.Logf("recovered in %s", recovery.Round(logPrecision))
		}
	}
	return slowestRecovery
}
