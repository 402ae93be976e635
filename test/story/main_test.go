// Package story holds the end-to-end scenarios that need sandboxes of their own. `make e2e-long` runs it.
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

// sandbox is a cluster that lasts as long as its test.
type sandbox struct {
	*harness.Cluster
	t        *testing.T
	name, ip string
}

func newSandbox(t *testing.T, name string) *sandbox {
	if os.Getenv("STOCKTAKE_STORY") == "" {
		testenv.SkipOrFail(t, "this starts clusters; run make e2e-long")
	}
	s := &sandbox{t: t, name: name}
	t.Cleanup(func() { s.run("make demo-down") })
	return s
}

// run runs a shell command in the checkout, with the sandbox's variables once it has them.
func (s *sandbox) run(script string) string {
	s.t.Helper()
	command := exec.Command("bash", "-euo", "pipefail", "-c", fmt.Sprintf("[[ ! -f .local/env-%s ]] || source .local/env-%[1]s; %s", s.name, script))
	command.Dir, command.Env = testenv.Root(), append(os.Environ(), "SANDBOX="+s.name, "CLUSTER=sandbox")
	said, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", script, err, said)
	}
	return string(said)
}

// start runs a command that brings it up, and returns what that says.
func (s *sandbox) start(script string) string {
	s.t.Helper()
	said := s.run(script)
	config := testenv.Must(clientcmd.BuildConfigFromFlags("", filepath.Join(testenv.Root(), ".local/sandbox", s.name, "kubeconfig")))(s.t)
	s.Cluster, s.ip = testenv.Must(harness.Connect(s.t.Context(), config))(s.t), strings.TrimSpace(s.run("echo $NODE_IP"))
	return said
}
