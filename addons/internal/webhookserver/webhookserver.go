// Package webhookserver serves an add-on's webhooks, with a certificate that cert-controller issues and rotates.
package webhookserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Options configure the webhook server of an add-on.
type Options struct {
	// Name is the name of the Service and of the webhook configuration, and the prefix of the TLS Secret's name.
	Name string
	// Validating is true for a ValidatingWebhookConfiguration, and false for a MutatingWebhookConfiguration.
	Validating bool
	// ConversionCRD names the CRD whose conversion webhook is also served. It may be empty.
	ConversionCRD string

	address string
	hosts   []string
}

// Register adds the flags that set the options.
func (o *Options) Register(flags *pflag.FlagSet, defaultName string) {
	flags.StringVar(&o.Name, "name", defaultName,
		"the name of the add-on's Service and webhook configuration, and the prefix of its Secrets' names")
	flags.StringVar(&o.address, "webhook-address", ":9443", "the address on which the webhook server listens")
	flags.StringSliceVar(&o.hosts, "webhook-hosts", nil,
		"extra DNS names for the webhook certificate, used when it is first issued")
}

// Serve adds a webhook server to the manager and returns it, so that the caller can register handlers. The add-on
// is not ready until the API server trusts the server's certificate.
func (o Options) Serve(ctx context.Context, a *app.App) (webhook.Server, error) {
	host, port, err := splitAddress(o.address)
	if err != nil {
		return nil, fmt.Errorf("--webhook-address: %w", err)
	}

	certs, err := o.newCertLoader(a)
	if err != nil {
		return nil, err
	}
	if err := certs.load(ctx); err != nil {
		return nil, err
	}

	caInjected := make(chan struct{})
	a.Checks["webhook"] = func(*http.Request) error {
		if !isClosed(caInjected) || !certs.loaded.Load() {
			return errors.New("the API server does not have the webhook's certificate yet")
		}
		return nil
	}

	useLoader := func(config *tls.Config) { config.GetCertificate = certs.getCertificate }
	server := webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){useLoader}})
	return server, errors.Join(a.Manager.Add(certs), a.Manager.Add(server), o.addRotator(a, certs, caInjected))
}

func (o Options) newCertLoader(a *app.App) (*certLoader, error) {
	uncached, err := a.UncachedClient()
	if err != nil {
		return nil, err
	}
	secrets, err := a.SecretsClient()
	if err != nil {
		return nil, err
	}
	certDir, err := os.MkdirTemp("", "webhook")
	if err != nil {
		return nil, err
	}

	return &certLoader{
		secrets:    secrets,
		client:     uncached,
		secretName: o.Name + "-tls",
		certDir:    certDir,
		crdName:    o.ConversionCRD,
	}, nil
}

func splitAddress(address string) (host string, port int, err error) {
	host, portText, splitErr := net.SplitHostPort(address)
	port, portErr := strconv.Atoi(portText)
	return host, port, errors.Join(splitErr, portErr)
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
