package database

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// DefaultURL is where Grype's database is published.
const DefaultURL = "https://grype.anchore.io/databases"

// Options says where databases come from, and where they are unpacked.
type Options struct {
	// DataDir gets a subdirectory, which the updater empties when it starts.
	DataDir string
	// URL is a listing or oci://REF. If it is empty, databases are only imported.
	URL         string
	UpdateEvery time.Duration
	// Registries applies to an oci:// URL.
	Registries registries.Config
	// CredentialsDir, if set, is a mounted Secret with the credentials for URL.
	CredentialsDir string
	// EngineVersion is part of every database's ID. It has no flag.
	EngineVersion string
}

// AddFlags registers the options.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.DataDir, "data-dir", "/data", "the `directory` in which databases are unpacked")
	flags.StringVar(&o.URL, "database-url", DefaultURL,
		"the `URL` of Grype's database listing or of a mirror, or oci://REF; if empty, databases are only imported")
	flags.DurationVar(&o.UpdateEvery, "update-every", time.Hour, "how often to look for a new database")
	flags.Var(app.JSON(&o.Registries), "registries", "mirrors and plainHTTP, as in the chart's registries")
	flags.StringVar(&o.CredentialsDir, "database-credentials-dir", "",
		"a `directory` with a .dockerconfigjson, or a username and a password, for --database-url")
}

// Validate returns an error that names the flag that is wrong. The error never includes a credential.
func (o *Options) Validate() error {
	switch {
	case o.DataDir == "":
		return errors.New("--data-dir is empty")
	case o.UpdateEvery <= 0:
		return fmt.Errorf("--update-every is %s: use a value above zero", o.UpdateEvery)
	}
	if err := o.Registries.Validate(); err != nil {
		return fmt.Errorf("--registries: %w", err)
	}
	_, err := o.source()
	return err
}

var (
	errBadURL = errors.New("--database-url is not valid: use https://HOST/PATH, http://HOST/PATH or " +
		"oci://REGISTRY/REPOSITORY:TAG, or leave it empty and import files")
	errPasswordInURL = errors.New("--database-url contains credentials: " +
		"put them in the Secret that the chart's matcher.database.secretName names")
)

// source returns nil if there is no URL. Its errors do not quote the URL, in which a secret could be anywhere.
func (o *Options) source() (source, error) {
	text := strings.TrimSpace(o.URL)
	if text == "" {
		return nil, nil
	}
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Host == "":
		return nil, errBadURL
	case address.User != nil:
		return nil, errPasswordInURL
	case address.Scheme == "https" || address.Scheme == "http":
		return newListing(address), nil
	case address.Scheme != "oci":
		return nil, errBadURL
	}

	ref, err := imageref.Parse(text[len("oci://"):])
	// Without a registry that can be told from a path, the ref would mean Docker Hub.
	if err != nil || ref.Registry() != registries.Host(address.Host) || address.Path == "" {
		return nil, errBadURL
	}
	return artifact{ref: ref, registries: o.Registries}, nil
}
