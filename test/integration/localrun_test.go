package integration

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

var (
	localRunStarted = regexp.MustCompile(`(?s)==> (starting|joining).*Following the NATS stream`)
	natsStartedLine = regexp.MustCompile(`==> starting.*NATS.*`)
)

// This tests the program behind `make run-watcher` and the like. `make test-docker` runs it with
// STOCKTAKE_RUN_NATS=docker.
func TestLocalRunsShareTheirDependencies(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var processes []*testenv.Process
	for _, name := range rig.Names {
		processes = append(processes, startLocalRun(t, dir, name))
	}

	config := testenv.Must(clientcmd.BuildConfigFromFlags("", dir+"/kubeconfig"))(t)
	local := testenv.Must(harness.Connect(t.Context(), config))(t)
	// This is a subtest so that its objects are deleted while the API server still runs.
	t.Run("a scan gets its Job", func(t *testing.T) {
		scan := harness.NewScan("default")
		pod := harness.NewPod("default", "reg.test/app:1")
		local.Add(t, pod, scan)
		testenv.Check(t, standin.Run(t.Context(), local, pod))
		local.AwaitJobs(t, scan, 1)
		local.Await(t, scan, harness.State{Reason: kusari.ReasonScanning})
	})

	// The first process owns the API server and NATS, so it stops last.
	for _, process := range slices.Backward(processes) {
		testenv.Check(t, process.Stop())
	}
	t.Log(natsStartedLine.FindString(processes[0].Output()))
}

func startLocalRun(t *testing.T, dir, service string) *testenv.Process {
	t.Helper()
	command := exec.Command(filepath.Join(rig.Binaries, "run"), filepath.Join(rig.Binaries, service))
	command.Env = append(os.Environ(),
		"NATS_URL=",
		"STOCKTAKE_NAMESPACE=",
		"STOCKTAKE_RUN_DIR="+dir,
		"STOCKTAKE_RUN_NATS="+cmp.Or(os.Getenv("STOCKTAKE_RUN_NATS"), "embedded"),
	)
	process := testenv.Spawn(t, command)
	testenv.Eventually(t, func() error {
		if !localRunStarted.MatchString(process.Output()) {
			return fmt.Errorf("the %s has not started", service)
		}
		return nil
	})
	return process
}
