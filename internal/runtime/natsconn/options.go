package natsconn

import (
	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Options hold the address of NATS, and the credentials for it.
type Options struct {
	URL string
	// Prefix starts every subject and stream name.
	Prefix      string
	Credentials Credentials
}

// Register adds the --nats-* flags.
func (o *Options) Register(flags *pflag.FlagSet) {
	flags.StringVar(&o.URL, "nats-url", "nats://127.0.0.1:4222", "NATS servers, separated by commas")
	o.registerOthers(flags)
}

// RegisterOptional is Register for a program that also works without NATS. Its URL is then empty.
func (o *Options) RegisterOptional(flags *pflag.FlagSet) {
	flags.StringVar(&o.URL, "nats-url", "", "NATS servers, separated by commas; without any, no events are published")
	o.registerOthers(flags)
}

func (o *Options) registerOthers(flags *pflag.FlagSet) {
	flags.StringVar(&o.Credentials.User, "nats-user", "", "the NATS user")
	flags.StringVar(&o.Credentials.PasswordFile, "nats-password-file", "", "a `file` with the NATS user's password")
	flags.StringVar(&o.Credentials.CredentialsFile, "nats-credentials-file", "",
		"a NATS .creds `file`, instead of a user and password")
	flags.StringVar(&o.Credentials.CAFile, "nats-ca-file", "",
		"a `file` with the only CA certificates to trust for NATS; setting it enables TLS")
	flags.StringVar(&o.Prefix, "nats-prefix", messages.DefaultPrefix, "the prefix of every subject and stream name")
}
