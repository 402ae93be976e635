// Package natscreds gives each binding of a NamespaceScan separate NATS credentials, which can read only the events
// of that scan. It also verifies those credentials, as the auth callout service of the chart's NATS.
package natscreds

import (
	"context"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/nats-io/nats.go"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/authz"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Provider issues and verifies credentials. It stores nothing, because a password is the signature of its user name.
type Provider struct {
	natsconn.Options
	SigningKey authz.SigningKey
	// Subscribers lists the bindings of scans in a namespace, or in all namespaces if it is empty.
	Subscribers func(ctx context.Context, namespace string) ([]Subscriber, error)
	// ConnectionLifetime is how long NATS keeps a subscriber's connection open. NATS verifies credentials only when a
	// client connects, so this bounds how long they outlive their binding.
	ConnectionLifetime time.Duration
	Log                logr.Logger
}

// Subscriber is one binding that reads the events of one scan.
type Subscriber struct {
	Namespace  string
	Scan       string
	BindingUID string
}

// NewSubscriber returns the subscriber for a binding and a scan in the binding's namespace.
func NewSubscriber(binding client.Object, scan string) Subscriber {
	return Subscriber{Namespace: binding.GetNamespace(), Scan: scan, BindingUID: string(binding.GetUID())}
}

func (s Subscriber) username() string { return s.Namespace + "/" + s.Scan + "/" + s.BindingUID }

// consumer returns the name of the only JetStream consumer that the subscriber may use.
func (s Subscriber) consumer() string { return "binding-" + names.Hash(s.username()) }

// consumerPattern matches every name that Subscriber.consumer returns.
var consumerPattern = regexp.MustCompile(`^binding-[0-9a-f]{16}$`)

func parseUsername(username string) (s Subscriber, ok bool) {
	parts := strings.Split(username, "/")
	if len(parts) != 3 {
		return Subscriber{}, false
	}
	return Subscriber{Namespace: parts[0], Scan: parts[1], BindingUID: parts[2]}, true
}

// ConnectionDetails returns the values that a binding's workloads need to subscribe to the events of a scan. With an
// external NATS, the values include no credentials.
func (p *Provider) ConnectionDetails(binding client.Object, scan string) (map[string]string, error) {
	s := NewSubscriber(binding, scan)
	values := map[string]string{
		"nats-url":      p.URL,
		"nats-stream":   messages.EventStream(p.Prefix),
		"nats-subject":  p.subject(s),
		"nats-consumer": s.consumer(),
	}
	if p.externalNATS() {
		return values, nil
	}

	ca, err := os.ReadFile(p.Credentials.CAFile)
	if err != nil {
		return nil, err
	}
	values["nats-user"] = s.username()
	values["nats-password"] = p.password(s)
	values["nats-inbox"] = natsauth.Inbox(p.Prefix, s.consumer())
	values["nats-ca"] = string(ca)
	return values, nil
}

// externalNATS relies on the chart, which gives the binder a password only for the NATS that the chart deploys.
func (p *Provider) externalNATS() bool { return p.Credentials.PasswordFile == "" }

func (p *Provider) subject(s Subscriber) string {
	return messages.AnyEvent.Subject(p.Prefix, s.Namespace, s.Scan)
}

func (p *Provider) password(s Subscriber) string { return p.SigningKey.Sign("nats", s.username()) }

// runConnected calls run with a connection of its own. With an external NATS, it does nothing.
func (p *Provider) runConnected(ctx context.Context, run func(context.Context, *nats.Conn) error) error {
	if p.externalNATS() {
		return nil
	}
	conn, err := p.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return run(ctx, conn)
}

// connect connects as the binder, and keeps reconnecting.
func (p *Provider) connect() (*nats.Conn, error) {
	return nats.Connect(p.URL,
		p.Credentials.Apply,
		nats.Name(natsauth.BinderUser),
		nats.CustomInboxPrefix(natsauth.Inbox(p.Prefix, natsauth.BinderUser)),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			p.Log.Error(err, "NATS reported an error")
		}),
	)
}
