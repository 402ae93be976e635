package app

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// Config holds the flags that every controller manager has.
type Config struct {
	// Namespace is the release namespace, which holds the Jobs and the Leases.
	Namespace string
	// WatchNamespaces lists the other namespaces that the program may read. If it is empty, all may be read.
	WatchNamespaces []string

	pprofAddress  string
	leaderElect   bool
	leaseDuration time.Duration
}

// ClusterWide reports whether the service may read every namespace, and cluster-scoped objects.
func (c Config) ClusterWide() bool { return len(c.WatchNamespaces) == 0 }

func defaultConfig() Config { return Config{leaseDuration: 15 * time.Second} }

func (c *Config) register(flags *pflag.FlagSet) {
	flags.StringVar(&c.Namespace, "namespace", "stocktake", "the release namespace")
	flags.StringSliceVar(&c.WatchNamespaces, "watch-namespaces", nil,
		"watch only these namespaces and the release namespace, which needs no cluster-wide permissions")
	flags.StringVar(&c.pprofAddress, "pprof-address", "", "the address of /debug/pprof; it is disabled by default")
}

func (c *Config) registerElection(flags *pflag.FlagSet) {
	flags.BoolVar(&c.leaderElect, "leader-elect", true, "work only while holding the service's Lease")
	flags.DurationVar(&c.leaseDuration, "lease-duration", c.leaseDuration,
		"how long a standby waits for the leader to renew the Lease before it takes over")
}

// validName matches a DNS label that may also contain underscores. Example: "prod-eu_1".
var validName = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)

// ValidateName checks a flag whose value becomes part of object names, paths and NATS subjects.
func ValidateName(flag, value string) error {
	if !validName.MatchString(value) {
		return fmt.Errorf("--%s is %q: use up to 63 lower-case letters, digits and dashes", flag, value)
	}
	return nil
}

func (c *Config) validate() error {
	err := ValidateName("namespace", c.Namespace)
	if c.leaseDuration < 2*time.Second {
		err = errors.Join(err, fmt.Errorf("--lease-duration is %s: use 2s or more", c.leaseDuration))
	}
	return err
}

// CacheNamespaces returns the namespaces that a cache may watch, or nil for all namespaces.
func (c Config) CacheNamespaces() map[string]cache.Config {
	if c.ClusterWide() {
		return nil
	}
	namespaces := map[string]cache.Config{c.Namespace: {}}
	for _, namespace := range c.WatchNamespaces {
		namespaces[namespace] = cache.Config{}
	}
	return namespaces
}
