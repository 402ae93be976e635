// Package story holds the end-to-end tests that start their own sandbox clusters. `make e2e-long` runs it.
package story

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// sandbox is a cluster that is deleted when its test ends. Cluster and nodeIP are set by start.
type sandbox struct {
	*harness.Cluster
	t      *testing.T
	name   string
	nodeIP string
}

func newSandbox(t *testing.T, name string) *sandbox {
	if os.Getenv("STOCKTAKE_STORY") == "" {
		testenv.SkipOrFail(t, "this test starts clusters; run make e2e-long")
	}
	s := &sandbox{t: t, name: name}
	t.Cleanup(func() { s.run("make demo-down") })
	return s
}

// run runs a shell script in the repository's root, and returns its output. Once the sandbox is up, the script
// has the sandbox's environment variables.
func (s *sandbox) run(script string) string {
	s.t.Helper()
	loadEnv := fmt.Sprintf("[[ ! -f .local/env-%[1]s ]] || source .local/env-%[1]s", s.name)
	command := exec.Command("bash", "-euo", "pipefail", "-c", loadEnv+"; "+script)
	command.Dir = testenv.Root()
	// The empty URL keeps the demo from trying the published vulnerability database.
	command.Env = append(os.Environ(), "SANDBOX="+s.name, "CLUSTER=sandbox", "VULN_DB_URL=")

	output, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

// start runs a script that brings the cluster up, connects to the cluster, and returns the script's output.
func (s *sandbox) start(script string) string {
	s.t.Helper()
	output := s.run(script)

	kubeconfig := filepath.Join(s.dir(), "kubeconfig")
	config := testenv.Must(clientcmd.BuildConfigFromFlags("", kubeconfig))(s.t)
	s.Cluster = testenv.Must(harness.Connect(s.t.Context(), config))(s.t)
	s.nodeIP = strings.TrimSpace(s.run("echo $NODE_IP"))
	return output
}

// dir holds the cluster's state.
func (s *sandbox) dir() string { return filepath.Join(testenv.Root(), ".local/sandbox", s.name) }
