// Command nri is the injector add-on's node plugin.
package main

import (
	"context"
	"errors"
	"time"

	nri "github.com/containerd/nri/pkg/api"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/plugin"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/internal/runtime/process"
)

func main() {
	var (
		p                 plugin.Plugin
		options           vault.Options
		socket, cacheFile string
		sweep             time.Duration
	)
	process.Program{
		Name:    "nri",
		Summary: "The node plugin puts credentials from Vault in place of a container's placeholders.",
		Flags: func(flags *pflag.FlagSet) {
			options.Register(flags)
			flags.StringVar(&p.Node, "node", "", "the name of its node (required)")
			flags.StringVar(&socket, "socket", nri.DefaultSocketPath, "the runtime's NRI socket")
			flags.StringVar(&cacheFile, "cache-file", "/run/vault-db-injector/nri/cache.json", "where credentials are kept across restarts, on tmpfs")
			flags.DurationVar(&sweep, "sweep", 5*time.Minute, "how often the cache is compared with the pods")
		},
		Validate: func() (err error) {
			if p.Vault, err = vault.New(options); p.Node == "" {
				return errors.Join(err, errors.New("--node is required"))
			}
			return err
		},
		Run: func(ctx context.Context, proc *process.Process) (err error) {
			defer p.Vault.Logout()
			p.Log = proc.Log
			if p.Pods, err = plugin.NewPods(proc.Cluster); err != nil {
				return err
			} else if p.Cache, err = plugin.OpenCache(cacheFile, p.Log); err != nil {
				return err
			} else if err := process.Listen("metrics-address", proc.MetricsAddress, p.Metrics()); err != nil {
				return err
			}
			proc.Health.Serve(map[string]healthz.Checker{"nri": p.Ready})
			go p.Sweep(ctx, sweep)
			p.Serve(ctx, socket)
			return nil
		},
	}.Main()
}
