// Package e2e tests the chart on a real node, where Jobs really run. `make e2e` starts the cluster and runs every
// test except those named TestLong..., which `make e2e-long` runs.
//
// All tests share one cluster and one release. A test that disrupts them does not call t.Parallel, so it runs alone,
// before the parallel tests.
package e2e

import (
	"context"
	"fmt"
	"os"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/stocktake-k8s/stocktake/test/harness"
)

var cluster *harness.Cluster

func TestMain(m *testing.M) {
	if os.Getenv("STOCKTAKE_E2E") == "" {
		fmt.Println("skipped: the end-to-end tests need their own cluster; run make e2e")
		if os.Getenv("CI") == "true" {
			os.Exit(1)
		}
		return
	}
	if err := setUp(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	m.Run()
}

func setUp() error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	cluster, err = harness.Connect(context.Background(), config)
	if err != nil {
		return err
	}
	_, err = harness.Run("kubectl", "label", "--overwrite", "namespace", harness.ReleaseNamespace, harness.RestrictedLabel)
	return err
}
