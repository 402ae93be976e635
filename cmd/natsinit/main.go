// Command natsinit is the init container of the chart's NATS servers. It creates any missing passwords and the
// certificate authority as Secrets, and writes the server's configuration from them. The chart cannot generate them,
// because every rendering would produce new values.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/stocktake-k8s/stocktake/cmd/natsinit/internal/bootstrap"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

func main() {
	var server bootstrap.Server
	pflag.StringVar(&server.Namespace, "namespace", "stocktake", "the release namespace")
	pflag.StringVar(&server.Name, "name", "stocktake-nats",
		"the name of the StatefulSet, its Service and its ServiceAccount, and the prefix of each Secret's name")
	pflag.StringVar(&server.Prefix, "nats-prefix", messages.DefaultPrefix, "the prefix of every subject and stream name")
	pflag.IntVar(&server.Replicas, "replicas", 1, "the number of NATS servers")
	pflag.StringSliceVar(&server.ExtraHosts, "hosts", nil, "additional DNS names and IP addresses for the certificate")
	pflag.BoolVar(&server.Binder, "binder", false,
		"add the binder's user, and let the binder authenticate bound workloads through an auth callout")
	pflag.StringVar(&server.Dir, "dir", "/run/nats", "the directory for nats.conf and the TLS files")
	pflag.Parse()

	if err := run(server); err != nil {
		fmt.Fprintln(os.Stderr, "natsinit:", err)
		os.Exit(1)
	}
}

func run(server bootstrap.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return fmt.Errorf("loading the Kubernetes client configuration: %w", err)
	}
	config.QPS = -1 // This disables client-side rate limiting.
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	return server.Prepare(ctx, core)
}
