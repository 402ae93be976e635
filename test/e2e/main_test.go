// Package e2e tests the chart on a real node, with Jobs that really run. `make e2e` starts the
// cluster and runs it, but for the tests named TestLong, which are left to `make e2e-long`.
package e2e

import (
	"context"
	"fmt"
	"os"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/stocktake-k8s/stocktake/test/harness"
)

var (
	// cluster is shared. A test that disturbs it does not call t.Parallel, and so has it to itself.
	cluster      *harness.Cluster
	registryHost = os.Getenv("REGISTRY")
)

func TestMain(m *testing.M) {
	if os.Getenv("STOCKTAKE_E2E") == "" {
		fmt.Println("skipped: the end-to-end tests need their own cluster; run make e2e")
		if os.Getenv("CI") == "true" {
			os.Exit(1)
		}
		return
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err == nil {
		cluster, err = harness.Connect(context.Background(), config)
	}
	if err == nil {
		_, err = harness.Run("kubectl", "label", "--overwrite", "namespace", harness.ReleaseNamespace, "pod-security.kubernetes.io/enforce=restricted")
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	m.Run()
}
