// Command nri is the injector add-on's node plugin. It connects to the container runtime through the Node Resource
// Interface (NRI).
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

type command struct {
	vaultOptions  vault.Options
	nodeName      string
	socket        string
	cacheFile     string
	evictInterval time.Duration

	// vault is set by validate.
	vault *vault.Client
}

func main() {
	c := command{vaultOptions: vault.Options{NodePlugin: true}}
	process.Program{
		Name:     "nri",
		Summary:  "The node plugin replaces a container's placeholders with credentials from Vault.",
		Flags:    c.register,
		Validate: c.validate,
		Run:      c.run,
	}.Main()
}

func (c *command) register(flags *pflag.FlagSet) {
	c.vaultOptions.Register(flags)
	flags.StringVar(&c.nodeName, "node", "", "the name of the node that the plugin runs on (required)")
	flags.StringVar(&c.socket, "socket", nri.DefaultSocketPath, "the container runtime's NRI socket")
	flags.StringVar(&c.cacheFile, "cache-file", "/run/vault-db-injector/nri/cache.json",
		"the file, on tmpfs, that keeps credentials across restarts of the plugin")
	flags.DurationVar(&c.evictInterval, "sweep", 5*time.Minute,
		"how often to evict cached credentials whose pod or lease has ended, or whose role no longer allows the pod")
}

func (c *command) validate() (err error) {
	c.vault, err = vault.New(c.vaultOptions)
	if c.nodeName == "" {
		return errors.Join(err, errors.New("--node is required"))
	}
	return err
}

func (c *command) run(ctx context.Context, proc *process.Process) error {
	defer c.vault.Logout()

	pods, err := plugin.NewPodClient(proc.Cluster)
	if err != nil {
		return err
	}
	cache, err := plugin.OpenCache(c.cacheFile, proc.Log)
	if err != nil {
		return err
	}
	p := &plugin.Plugin{NodeName: c.nodeName, Vault: c.vault, Pods: pods, Cache: cache, Log: proc.Log}

	if err := process.Listen("metrics-address", proc.MetricsAddress, p.MetricsHandler()); err != nil {
		return err
	}
	proc.Health.Serve(map[string]healthz.Checker{"nri": p.Ready})

	go p.RunEviction(ctx, c.evictInterval)
	p.Serve(ctx, c.socket)
	return nil
}
