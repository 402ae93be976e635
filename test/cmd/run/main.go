// Command run starts one service's binary with the chart's flags, and first what it depends on.
// `make run-<service>` builds both. Runs in several terminals share the first one's dependencies.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("==> ")
	if len(os.Args) < 2 {
		log.Fatal("usage: run SERVICE_BINARY [FLAG...]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1], os.Args[2:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, binary string, flags []string) (err error) {
	// With the demo's variables set, its cluster and its NATS are used.
	needs := &dependencies{Kubeconfig: os.Getenv("KUBECONFIG"), NATS: os.Getenv("NATS_URL")}
	defer func() { err = errors.Join(err, needs.stop()) }()
	if needs.Kubeconfig == "" || needs.NATS == "" {
		if err := needs.joinOrStart(ctx, cmp.Or(os.Getenv("STOCKTAKE_RUN_DIR"), filepath.Join(testenv.Root(), ".local", "run"))); err != nil {
			return err
		}
		log.Printf("reach the cluster and NATS with: export KUBECONFIG=%s NATS_URL=%s", needs.Kubeconfig, needs.NATS)
	}

	volumes, err := os.MkdirTemp("", "stocktake-run")
	if err != nil {
		return err
	}
	defer os.RemoveAll(volumes)
	args, err := chartArgs(ctx, needs.Kubeconfig, filepath.Base(binary), volumes)
	if err != nil {
		return err
	}
	health, errHealth := testenv.FreeAddress()
	metrics, errMetrics := testenv.FreeAddress()
	if err := errors.Join(errHealth, errMetrics); err != nil {
		return err
	}
	local := []string{"--kubeconfig", needs.Kubeconfig, "--health-address", health, "--metrics-address", metrics}
	if filepath.Base(binary) == "catalog" {
		local = append(local, "--data-dir", volumes)
	} else {
		local = append(local, "--nats-url", userinfo.ReplaceAllString(needs.NATS, "://"))
	}
	service := exec.CommandContext(ctx, binary, slices.Concat(args, local, flags)...)
	service.Stdout, service.Stderr = os.Stdout, os.Stderr
	// In a group of its own it gets one signal, ours. A second would make it exit at once.
	service.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	service.Cancel = func() error { return service.Process.Signal(syscall.SIGTERM) }
	if err := service.Run(); ctx.Err() == nil {
		return err
	}
	return nil
}

// userinfo is the subscriber's, in the demo's URL. A service logs in as itself.
var userinfo = regexp.MustCompile(`://[^/]*@`)

func chartArgs(ctx context.Context, kubeconfig, service, volumes string) ([]string, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	cluster, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	var list appsv1.DeploymentList
	namespace := cmp.Or(os.Getenv("STOCKTAKE_NAMESPACE"), harness.ReleaseNamespace)
	if err := cluster.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{"app.kubernetes.io/name": "stocktake", rig.ComponentLabel: service}); err != nil {
		return nil, err
	} else if len(list.Items) == 0 {
		return nil, fmt.Errorf("the namespace %s has no %s; install the chart there, or unset NATS_URL to get a cluster for this run", namespace, service)
	}
	return rig.Args(ctx, cluster, &list.Items[0], volumes)
}
