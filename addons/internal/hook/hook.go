// Package hook serves an add-on's webhooks, with a certificate that cert-controller issues and rotates.
package hook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/internal/app"
)

// Options are an add-on's flags.
type Options struct {
	// Name is that of the Service and the MutatingWebhookConfiguration, and starts that of the Secret.
	Name    string
	address string
	hosts   []string
}

// Register adds them.
func (o *Options) Register(flags *pflag.FlagSet, name string) {
	flags.StringVar(&o.Name, "name", name, "names its Service and its webhook configuration, and starts the names of its Secrets")
	flags.StringVar(&o.address, "webhook-address", ":9443", "where the webhooks listen")
	flags.StringSliceVar(&o.hosts, "webhook-hosts", nil, "more names for their certificate, when it is first issued")
}

// Serve returns the server to register handlers with. The add-on is ready once the API server can call it.
func (o Options) Serve(ctx context.Context, a *app.App) (webhook.Server, error) {
	host, port, err := net.SplitHostPort(o.address)
	number, notNumber := strconv.Atoi(port)
	if err = errors.Join(err, notNumber); err != nil {
		return nil, fmt.Errorf("--webhook-address: %w", err)
	}
	direct, err := a.Direct()
	if err != nil {
		return nil, err
	}
	c := &certificate{client: direct, key: client.ObjectKey{Namespace: a.Namespace, Name: o.Name + "-tls"}}
	if c.dir, err = os.MkdirTemp("", "webhook"); err != nil {
		return nil, err
	}
	if err := c.load(ctx); err != nil {
		return nil, err
	}
	injected := make(chan struct{})
	a.Checks["webhook"] = func(*http.Request) error {
		select {
		case <-injected:
			return nil
		default:
			return errors.New("the API server does not have the webhook's certificate yet")
		}
	}
	server := webhook.NewServer(webhook.Options{Host: host, Port: number, TLSOpts: []func(*tls.Config){func(config *tls.Config) { config.GetCertificate = c.get }}})
	return server, errors.Join(a.Manager.Add(c), a.Manager.Add(server), rotator.AddRotator(uncached{a.Manager, direct}, &rotator.CertRotator{
		SecretKey: c.key, CertDir: c.dir, CAName: o.Name, CAOrganization: "stocktake", DNSName: o.Name + "." + a.Namespace + ".svc", ExtraDNSNames: o.hosts,
		Webhooks: []rotator.WebhookInfo{{Name: o.Name, Type: rotator.Mutating}}, IsReady: injected,
	}))
}

// uncached keeps the rotator's writes from the manager's client, which would then watch every Secret in the cluster.
type uncached struct {
	manager.Manager
	direct client.Client
}

func (u uncached) GetClient() client.Client { return u.direct }

// certificate follows the Secret through the API, since kubelet takes a minute to show a change in a volume.
type certificate struct {
	client  client.Client
	key     client.ObjectKey
	dir     string
	current atomic.Pointer[tls.Certificate]
}

func (c *certificate) NeedLeaderElection() bool { return false }

func (c *certificate) Start(ctx context.Context) error {
	defer os.RemoveAll(c.dir)
	for {
		wait := 5 * time.Second
		if c.load(ctx) != nil || c.current.Load() == nil {
			wait = 200 * time.Millisecond
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

// load leaves a missing Secret empty, for the rotator to fill. That then waits for the file.
func (c *certificate) load(ctx context.Context) error {
	secret, err := owned.Lasting(ctx, c.client, c.key, nil)
	if err != nil || len(secret.Data) == 0 {
		return err
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err == nil && c.current.Swap(&pair) == nil {
		return os.WriteFile(filepath.Join(c.dir, corev1.TLSCertKey), secret.Data[corev1.TLSCertKey], 0o600)
	}
	return nil //nolint:nilerr // the rotator replaces a pair that cannot be read
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := c.current.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("no certificate has been issued yet")
}
