// Package process is how every long-running program starts: flags, logging, health and the way to its cluster.
// It links no controller, so a program that runs on each node stays small.
package process

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

// gcPercent trades a little CPU for a quarter of the heap, which is mostly caches that stay.
const gcPercent = 50

// Program describes one binary. Every field is required.
type Program struct {
	Name, Summary string
	Flags         func(*pflag.FlagSet)
	// Validate checks what the flags' types do not.
	Validate func() error
	// Run returns once its context has ended.
	Run func(context.Context, *Process) error
}

// Process is a program that has started. It is alive, and not ready until it calls Health.Serve.
type Process struct {
	Log            logr.Logger
	Cluster        *rest.Config
	Health         *Health
	MetricsAddress string

	healthAddress string
	logLevel      zapcore.Level
}

func (p *Process) register(flags *pflag.FlagSet) {
	flags.StringVar(&p.healthAddress, "health-address", ":8081", "where /healthz and /readyz listen; 0 turns them off")
	flags.StringVar(&p.MetricsAddress, "metrics-address", ":8080", "where /metrics listens; 0 turns it off")
	flags.TextVar(&p.logLevel, "log-level", zapcore.InfoLevel, "the lowest `level` to log: debug, info, warn or error")
	flags.AddGoFlag(flag.Lookup(config.KubeconfigFlagName))
}

// Configure reads the flags from args and the environment.
func (p Program) Configure(args []string) (*Process, error) {
	process, flags := &Process{}, pflag.NewFlagSet(p.Name, pflag.ContinueOnError)
	flags.Usage = func() { fmt.Printf("%s\n\nUsage: %s [flags]\n\n%s", p.Summary, p.Name, flags.FlagUsages()) }
	process.register(flags)
	p.Flags(flags)
	if err := parse(flags, args); err != nil {
		return nil, err
	}
	return process, p.Validate()
}

// Main runs the program until SIGTERM or SIGINT, and exits.
func (p Program) Main() {
	process, err := p.Configure(os.Args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		os.Exit(2)
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	process.Log = zap.New(zap.JSONEncoder(func(c *zapcore.EncoderConfig) { c.EncodeTime = zapcore.ISO8601TimeEncoder }),
		zap.Level(process.logLevel), zap.StacktraceLevel(zapcore.PanicLevel)).WithName(p.Name)
	log.SetLogger(process.Log)
	klog.SetLogger(process.Log)
	if err := p.run(signals.SetupSignalHandler(), process); err != nil {
		process.Log.Error(err, "Stopped")
		os.Exit(1)
	}
	process.Log.Info("Stopped")
}

func (p Program) run(ctx context.Context, process *Process) (err error) {
	if process.Cluster, err = config.GetConfig(); err != nil {
		return fmt.Errorf("finding the cluster; set --kubeconfig or $KUBECONFIG: %w", err)
	}
	process.Cluster.UserAgent = "stocktake-" + p.Name
	if process.Cluster.Proxy == nil && os.Getenv("KUBERNETES_SERVICE_HOST") != "" { // a proxy in a pod's environment is for the stores
		process.Cluster.Proxy = http.ProxyURL(nil)
	}
	if process.Health, err = serveHealth(process.healthAddress); err != nil {
		return err
	}
	return p.Run(ctx, process)
}
