// Package integration tests the four services together, against a real API server and NATS. `make test` builds the
// services and runs it.
//
// Every test is parallel, and chooses one of three kinds of cluster:
//
//   - sharedCluster, if it works only in its own namespaces;
//   - exclusiveCluster, if it disrupts the services and then restores them;
//   - emptyCluster or installedCluster, if it needs other chart values or leaves the release changed.
package integration

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// maxJobs is the chart's default limit on concurrent Jobs.
const maxJobs = 10

var (
	sharedRig *rig.Rig
	// The exclusive tests mostly wait for Leases and timeouts, so a few can overlap even on two cores.
	exclusiveRigs = rig.NewPool(3, installWithTestValues)
)

func TestMain(m *testing.M) {
	var peakJobs func() int
	install := func() error {
		peakJobs = sharedRig.Jobs.WatchPeak()
		return installWithTestValues(sharedRig)
	}
	testsErr := rig.RunTests(m, &sharedRig, install, func() error { return checkJobLimit(peakJobs()) })
	if err := errors.Join(testsErr, exclusiveRigs.Stop()); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func installWithTestValues(r *rig.Rig) error {
	return r.Install(harness.ReleaseNamespace, "--values", "values.yaml")
}

func checkJobLimit(peak int) error {
	if peak > maxJobs {
		return fmt.Errorf("%d Jobs were active at once, over the limit of %d", peak, maxJobs)
	}
	return nil
}

// sharedCluster returns the cluster that many tests use at the same time.
func sharedCluster() testCluster { return testCluster{sharedRig} }

// exclusiveCluster returns a cluster that no other test uses until this one ends. It has the same chart values as
// the shared cluster, and starts with no active Jobs.
func exclusiveCluster(t *testing.T) testCluster {
	t.Helper()
	r := exclusiveRigs.Borrow(t)
	peakJobs := r.Jobs.WatchPeak()
	t.Cleanup(func() {
		if t.Failed() {
			return // The pool discards the rig.
		}
		testenv.Eventually(t, func() error {
			if active := r.Jobs.Active(); active > 0 {
				return fmt.Errorf("%d Jobs are still active after their scans were deleted", active)
			}
			return nil
		})
		testenv.Check(t, checkJobLimit(peakJobs()))
	})
	return testCluster{r}
}

// emptyCluster starts a cluster for this test alone, with nothing installed.
func emptyCluster(t *testing.T) testCluster {
	t.Helper()
	return testCluster{rig.For(t)}
}

// installedCluster starts a cluster for this test alone, and installs the chart with its defaults and helmFlags.
func installedCluster(t *testing.T, helmFlags ...string) testCluster {
	t.Helper()
	cluster := emptyCluster(t)
	testenv.Check(t, cluster.Install(harness.ReleaseNamespace, helmFlags...))
	return cluster
}
