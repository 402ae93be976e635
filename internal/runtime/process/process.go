// Package process starts a long-running program: it sets up flags, logging, health probes and the Kubernetes client
// configuration. It does not link the controller manager, so a program that runs on every node stays small.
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

// gcPercent saves a quarter of the heap for a little CPU. The heap is mostly long-lived caches.
const gcPercent = 50

// Program describes one binary. Every field is required.
type Program struct {
	Name, Summary string
	Flags         func(*pflag.FlagSet)
	// Validate checks the flags' values after parsing.
	Validate func() error
	// Run must return when its context ends.
	Run func(context.Context, *Process) error
}

// Process is a running program. It passes its liveness probe at once, but is not ready until it calls Health.Serve.
type Process struct {
	Log            logr.Logger
	Cluster        *rest.Config
	Health         *Health
	MetricsAddress string

	healthAddress string
	logLevel      zapcore.Level
}

func (p *Process) register(flags *pflag.FlagSet) {
	flags.StringVar(&p.healthAddress, "health-address", ":8081", "the address of /healthz and /readyz; 0 disables them")
	flags.StringVar(&p.MetricsAddress, "metrics-address", ":8080", "the address of /metrics; 0 disables it")
	flags.TextVar(&p.logLevel, "log-level", zapcore.InfoLevel, "the lowest `level` to log: debug, info, warn or error")
	flags.AddGoFlag(flag.Lookup(config.KubeconfigFlagName))
}

// Configure reads the flags from args and the environment, and validates them.
func (p Program) Configure(args []string) (*Process, error) {
	process := &Process{}
	flags := pflag.NewFlagSet(p.Name, pflag.ContinueOnError)
	flags.Usage = func() { fmt.Printf("%s\n\nUsage: %s [flags]\n\n%s", p.Summary, p.Name, flags.FlagUsages()) }
	process.register(flags)
	p.Flags(flags)

	if err := parseFlags(flags, args); err != nil {
		return nil, err
	}
	return process, p.Validate()
}

// Main runs the program until SIGTERM or SIGINT. It exits with 2 for an invalid flag, and with 1 for any other error.
func (p Program) Main() {
	process, err := p.Configure(os.Args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		os.Exit(2)
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	process.Log = newLogger(process.logLevel).WithName(p.Name)
	log.SetLogger(process.Log)
	klog.SetLogger(process.Log)

	if err := p.run(signals.SetupSignalHandler(), process); err != nil {
		process.Log.Error(err, "Stopped")
		os.Exit(1)
	}
	process.Log.Info("Stopped")
}

func newLogger(level zapcore.Level) logr.Logger {
	return zap.New(
		zap.JSONEncoder(func(c *zapcore.EncoderConfig) { c.EncodeTime = zapcore.ISO8601TimeEncoder }),
		zap.Level(level),
		zap.StacktraceLevel(zapcore.PanicLevel),
	)
}

func (p Program) run(ctx context.Context, process *Process) error {
	restConfig, err := p.loadRESTConfig()
	if err != nil {
		return err
	}
	health, err := serveHealth(process.healthAddress)
	if err != nil {
		return err
	}

	process.Cluster = restConfig
	process.Health = health
	return p.Run(ctx, process)
}

func (p Program) loadRESTConfig() (*rest.Config, error) {
	restConfig, err := config.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster; set --kubeconfig or $KUBECONFIG: %w", err)
	}
	restConfig.UserAgent = "stocktake-" + p.Name

	// A proxy in a pod's environment is meant for registries and S3, and not for the API server.
	inPod := os.Getenv("KUBERNETES_SERVICE_HOST") != ""
	if inPod && restConfig.Proxy == nil {
		restConfig.Proxy = http.ProxyURL(nil)
	}
	return restConfig, nil
}
