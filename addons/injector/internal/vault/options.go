package vault

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// Options configure the Client. The webhook and the node plugin must use the same flags.
type Options struct {
	// NodePlugin is set by the node plugin, which logs in as a role with fewer permissions.
	NodePlugin bool

	address   string
	namespace string

	authPath  string
	role      string
	tokenFile string

	tokenRole   string
	tokenPeriod time.Duration

	recordMount  string
	recordPrefix string
}

// Register adds the flags that set the options.
func (o *Options) Register(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "vault-address", "", "Vault's `URL` (required)")
	flags.StringVar(&o.namespace, "vault-namespace", "", "the Vault Enterprise namespace to use")
	flags.StringVar(&o.authPath, "vault-auth-path", "kubernetes",
		"the mount path, under auth/, of this cluster's Kubernetes auth method")
	flags.StringVar(&o.role, "vault-role", "stocktake-injector",
		"the injector's role in the Kubernetes auth method; the node plugin's role is this name followed by -nri")
	flags.StringVar(&o.tokenFile, "vault-token-file", "/var/run/secrets/kubernetes.io/serviceaccount/token",
		"the `file` that holds the ServiceAccount token to log in with")
	flags.StringVar(&o.tokenRole, "vault-token-role", "",
		"the token role for each credential's token; without one, the injector needs sudo on auth/token/create-orphan")
	flags.DurationVar(&o.tokenPeriod, "vault-token-period", 24*time.Hour,
		"how long a credential's token lives without renewal; ignored if --vault-token-role is set")
	flags.StringVar(&o.recordMount, "vault-record-mount", "vault-injector",
		"the mount path of the KV version 2 engine in which leases are recorded")
	flags.StringVar(&o.recordPrefix, "vault-record-prefix", "stocktake",
		"the folder for lease records, under the auth path in that engine; it must be unique to this release")
}

// ownRole returns the role that the process logs in as.
func (o *Options) ownRole() string {
	if o.NodePlugin {
		return o.role + "-nri"
	}
	return o.role
}

// normalize cleans up the paths and role names, and returns an error for every invalid option.
func (o *Options) normalize() error {
	errs := []error{
		validateAddress(o.address),
		normalizeFlag("--vault-auth-path", &o.authPath, vaultref.Path),
		normalizeFlag("--vault-record-mount", &o.recordMount, vaultref.Path),
		normalizeFlag("--vault-record-prefix", &o.recordPrefix, vaultref.Path),
		normalizeFlag("--vault-role", &o.role, vaultref.Role),
	}
	if o.tokenRole != "" {
		errs = append(errs, normalizeFlag("--vault-token-role", &o.tokenRole, vaultref.Role))
	}

	o.authPath = strings.TrimPrefix(o.authPath, "auth/")
	return errors.Join(errs...)
}

func normalizeFlag(flag string, value *string, normalize func(string) (string, error)) error {
	normalized, err := normalize(*value)
	if err != nil {
		return fmt.Errorf("%s is %q: %w", flag, *value, err)
	}
	*value = normalized
	return nil
}

func validateAddress(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || (u.Scheme != "https" && u.Scheme != "http") {
		return errors.New("--vault-address must be a URL without credentials, such as https://vault.example:8200")
	}
	return nil
}
