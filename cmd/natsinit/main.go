// Command natsinit runs before each NATS server of the chart. It makes the passwords and the
// certificate authority that the cluster lacks, and writes the server's configuration from them.
// Were the chart to make them, each rendering would give new ones.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/stocktake-k8s/stocktake/cmd/natsinit/internal/keys"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

func main() {
	var server keys.Server
	pflag.StringVar(&server.Namespace, "namespace", "stocktake", "the installation's namespace")
	pflag.StringVar(&server.Name, "name", "stocktake-nats", "names the StatefulSet, its Service and its ServiceAccount, and starts each Secret's name")
	pflag.StringVar(&server.Prefix, "nats-prefix", messages.DefaultPrefix, "starts every subject and stream name")
	pflag.IntVar(&server.Replicas, "replicas", 1, "how many servers there are")
	pflag.StringSliceVar(&server.Hosts, "hosts", nil, "more names and addresses for the certificate")
	pflag.BoolVar(&server.Binder, "binder", false, "add the binder's user, and let it judge the logins of bindings")
	pflag.StringVar(&server.Dir, "dir", "/run/nats", "where to write nats.conf and the files that it names")
	pflag.Parse()
	if err := run(server); err != nil {
		fmt.Fprintln(os.Stderr, "natsinit:", err)
		os.Exit(1)
	}
}

func run(server keys.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return errors.Join(errors.New("finding the cluster"), err)
	}
	config.QPS = -1
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	return server.Prepare(ctx, core)
}
