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

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Options are an add-on's flags.
type Options struct {
	// Name is that of the Service and the webhook configuration, and starts that of the Secret.
	Name string
	// Validating is set if that configuration is not a mutating one.
	Validating bool
	// ConversionCRD names a CRD whose conversion webhook it serves too.
	ConversionCRD string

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
	direct, err := a.UncachedClient()
	if err != nil {
		return nil, err
	}
	c := &certificate{client: direct, secret: o.Name + "-tls", crd: o.ConversionCRD}
	if c.secrets, err = a.SecretsClient(); err != nil {
		return nil, err
	}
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
			if c.loaded.Load() {
				return nil
			}
		default:
		}
		return errors.New("the API server does not have the webhook's certificate yet")
	}
	kind := rotator.Mutating
	if o.Validating {
		kind = rotator.Validating
	}
	server := webhook.NewServer(webhook.Options{Host: host, Port: number, TLSOpts: []func(*tls.Config){func(config *tls.Config) { config.GetCertificate = c.get }}})
	return server, errors.Join(a.Manager.Add(c), a.Manager.Add(server), rotator.AddRotator(uncached{a.Manager, direct}, &rotator.CertRotator{
		SecretKey: client.ObjectKey{Namespace: a.Namespace, Name: c.secret}, CertDir: c.dir,
		CAName: o.Name, CAOrganization: "stocktake", DNSName: o.Name + "." + a.Namespace + ".svc", ExtraDNSNames: o.hosts,
		Webhooks: []rotator.WebhookInfo{{Name: o.Name, Type: kind}}, IsReady: injected,
	}))
}

// uncached keeps the rotator's writes from the manager's client, which would then watch every Secret in the cluster.
type uncached struct {
	manager.Manager
	direct client.Client
}

func (u uncached) GetClient() client.Client { return sparing{u.direct} }

// sparing drops the update that the rotator sends at each start and each event, unless it changes something.
type sparing struct{ client.Client }

func (s sparing) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	if edited, ok := object.(*unstructured.Unstructured); ok {
		stored := edited.NewEmptyInstance().(*unstructured.Unstructured)
		if s.Get(ctx, client.ObjectKeyFromObject(edited), stored) == nil && equality.Semantic.DeepEqual(stored.Object["webhooks"], edited.Object["webhooks"]) {
			return nil
		}
	}
	return s.Client.Update(ctx, object, options...)
}
