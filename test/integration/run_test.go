package integration

import (
	"cmp"
	"errors"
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

// `make test-docker` runs this with STOCKTAKE_RUN_NATS=docker.
func TestLocalRunsShareTheirDependencies(t *testing.T) {
	t.Parallel()
	dir, nats := t.TempDir(), cmp.Or(os.Getenv("STOCKTAKE_RUN_NATS"), "embedded")
	var runs []*testenv.Process
	for _, name := range rig.Names {
		command := exec.Command(filepath.Join(rig.Binaries, "run"), filepath.Join(rig.Binaries, name))
		command.Env = append(os.Environ(), "NATS_URL=", "STOCKTAKE_NAMESPACE=", "STOCKTAKE_RUN_DIR="+dir, "STOCKTAKE_RUN_NATS="+nats)
		run := testenv.Spawn(t, command)
		runs = append(runs, run)
		testenv.Eventually(t, func() error {
			if !regexp.MustCompile(`(?s)==> (starting|joining).*Following the NATS stream`).MatchString(run.Output()) {
				return errors.New("the " + name + " has not started")
			}
			return nil
		})
	}

	local := testenv.Must(harness.Connect(t.Context(), testenv.Must(clientcmd.BuildConfigFromFlags("", dir+"/kubeconfig"))(t)))(t)
	t.Run("a scan gets its Job", func(t *testing.T) {
		scan, pod := harness.NewScan("default"), harness.NewPod("default", "reg.test/app:1")
		local.Add(t, pod, scan)
		testenv.Check(t, standin.Run(t.Context(), local, pod))
		local.AwaitJobs(t, scan, 1)
		local.Await(t, scan, harness.State{Reason: kusari.ReasonScanning})
	})
	for _, run := range slices.Backward(runs) {
		testenv.Check(t, run.Stop())
	}
	t.Log(regexp.MustCompile(`==> starting.*NATS.*`).FindString(runs[0].Output()))
}
