// Package natscreds gives each binding of a NamespaceScan separate NATS credentials, which can read only the events
// of that scan. It also verifies those credentials, as the auth callout service of the chart's NATS.
package natscreds

import (
	"context"
	"os"
	"strings"

	"github.com/go-logr/logr"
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
	// BindsScan reports whether the namespace has a binding with the UID that still lists the scan as a service.
	BindsScan func(ctx context.Context, namespace, bindingUID, scan string) bool
	Log       logr.Logger
}

// subscriber is one binding that reads the events of one scan.
type subscriber struct {
	namespace  string
	scan       string
	bindingUID string
}

func (s subscriber) username() string { return s.namespace + "/" + s.scan + "/" + s.bindingUID }

// consumer returns the name of the only JetStream consumer that the subscriber may use.
func (s subscriber) consumer() string { return "binding-" + names.Hash(s.username()) }

func parseUsername(username string) (s subscriber, ok bool) {
	parts := strings.Split(username, "/")
	if len(parts) != 3 {
		return subscriber{}, false
	}
	return subscriber{namespace: parts[0], scan: parts[1], bindingUID: parts[2]}, true
}

// ConnectionDetails returns the values that a binding's workloads need to subscribe to the events of a scan. With an
// external NATS, the values include no credentials.
func (p *Provider) ConnectionDetails(binding client.Object, scan string) (map[string]string, error) {
	s := subscriber{namespace: binding.GetNamespace(), scan: scan, bindingUID: string(binding.GetUID())}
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

func (p *Provider) subject(s subscriber) string {
	return messages.AnyEvent.Subject(p.Prefix, s.namespace, s.scan)
}

func (p *Provider) password(s subscriber) string { return p.SigningKey.Sign("nats", s.username()) }
