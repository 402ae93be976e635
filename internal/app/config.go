package app

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/tracing"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Config holds the flags that every service has.
type Config struct {
	// Namespace is the installation's, where the Jobs and leases are.
	Namespace   string
	ClusterName string
	// Watched lists the only other namespaces that may be read. When it is empty, all may.
	Watched []string
	Shard   messages.Shard
	NATS    NATS

	tracing                       tracing.Options
	natsReplicas                  int
	stateMaxBytes, eventsMaxBytes resource.QuantityValue
	resync                        time.Duration
	pprofAddress                  string
	leaderElect                   bool
	leaseDuration                 time.Duration
}

// ClusterWide reports whether the service may read every namespace, and what is in none.
func (c Config) ClusterWide() bool { return len(c.Watched) == 0 }

// defaults are those that are checked even in a service that lacks their flags.
func defaults() Config {
	return Config{ClusterName: "default", NATS: NATS{Prefix: messages.DefaultPrefix}, leaseDuration: 15 * time.Second}
}

func (c *Config) register(flags *pflag.FlagSet) {
	flags.StringVar(&c.Namespace, "namespace", "stocktake", "the installation's namespace")
	flags.StringSliceVar(&c.Watched, "watch-namespaces", nil, "read only these namespaces and its own, with no cluster-wide right")
	flags.StringVar(&c.pprofAddress, "pprof-address", "", "where /debug/pprof listens, if anywhere")
}

// registerStage adds the flags of a service that is on the bus.
func (c *Config) registerStage(flags *pflag.FlagSet) {
	flags.StringVar(&c.ClusterName, "cluster-name", c.ClusterName, "names this cluster in SBOM locations and events")
	c.NATS.Register(flags)
	flags.IntVar(&c.natsReplicas, "nats-replicas", 1, "replicas of a stream that has to be created")
	c.stateMaxBytes.Quantity, c.eventsMaxBytes.Quantity = resource.MustParse("256Mi"), resource.MustParse("512Mi")
	flags.Var(&c.stateMaxBytes, "nats-state-max-bytes", "the size limit of the state stream, if it has to be created")
	flags.Var(&c.eventsMaxBytes, "nats-events-max-bytes", "the size limit of the events stream, if it has to be created")
	flags.DurationVar(&c.resync, "resync", 10*time.Minute, "how often the whole stream is read and compared again")
	flags.StringVar(&c.tracing.Endpoint, "otlp-endpoint", "", "the `URL` of an OTLP/HTTP collector to send traces to")
	flags.Float64Var(&c.tracing.Ratio, "trace-ratio", 1, "the share of images that are traced, which must be the same in every service")
}

// NATS says how to connect.
type NATS struct {
	URL, Prefix string
	Login       bus.Login
}

// Register adds the flags.
func (n *NATS) Register(flags *pflag.FlagSet) {
	flags.StringVar(&n.URL, "nats-url", "nats://127.0.0.1:4222", "NATS servers, separated by commas")
	flags.StringVar(&n.Login.User, "nats-user", "", "the NATS user")
	flags.StringVar(&n.Login.PasswordFile, "nats-password-file", "", "a `file` with that user's password")
	flags.StringVar(&n.Login.CredentialsFile, "nats-credentials-file", "", "a NATS .creds `file`, in place of a user and password")
	flags.StringVar(&n.Login.CAFile, "nats-ca-file", "", "a `file` with the only roots to trust for NATS; it turns TLS on")
	flags.StringVar(&n.Prefix, "nats-prefix", messages.DefaultPrefix, "starts every subject and stream name")
}

func (c *Config) registerElection(flags *pflag.FlagSet) {
	flags.BoolVar(&c.leaderElect, "leader-elect", true, "work only while holding the service's Lease")
	flags.DurationVar(&c.leaseDuration, "lease-duration", c.leaseDuration, "how long a standby waits for a silent leader")
}

func (c *Config) registerShard(flags *pflag.FlagSet) {
	flags.IntVar(&c.Shard.Count, "shards", 1, "how many parts the scans are split into")
	flags.Func("shard", "which of those parts this is, as a `number` from 0", func(text string) (err error) {
		c.Shard.Index, err = strconv.Atoi(text)
		return err
	})
}

var token = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)

func (c *Config) validate() error {
	var errs []error
	for _, f := range [][2]string{{"namespace", c.Namespace}, {"cluster-name", c.ClusterName}, {"nats-prefix", c.NATS.Prefix}} {
		if !token.MatchString(f[1]) {
			errs = append(errs, fmt.Errorf("--%s is %q: use up to 63 lower-case letters, digits and dashes", f[0], f[1]))
		}
	}
	if shard := c.Shard; shard.Count > messages.Buckets || shard.Index < 0 || shard.Index >= max(shard.Count, 1) {
		errs = append(errs, fmt.Errorf("--shard is %d of --shards %d: use up to %d shards, numbered from 0", shard.Index, shard.Count, messages.Buckets))
	}
	if c.leaseDuration < 2*time.Second {
		errs = append(errs, fmt.Errorf("--lease-duration is %s: use 2s or more", c.leaseDuration))
	}
	return errors.Join(errs...)
}
