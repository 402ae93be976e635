package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// ErrOwnNATS means that the chart runs no NATS.
var ErrOwnNATS = errors.New("the installation uses a NATS of its own: give its address with --nats-url")

// Prefix starts the installation's subjects.
func (i *Installation) Prefix() string {
	return cmp.Or(i.Flag("aggregator", "nats-prefix"), messages.DefaultPrefix)
}

type natsDialer func() (net.Conn, error)

func (d natsDialer) Dial(string, string) (net.Conn, error) { return d() }

// NATS connects to the chart's, through a port-forward, as its subscriber.
func (c *Cluster) NATS(ctx context.Context) (*nats.Conn, error) {
	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(installation.Flag("aggregator", "nats-url"))
	if err != nil || installation.Flag("aggregator", "nats-user") == "" {
		return nil, ErrOwnNATS
	}
	service, _, _ := strings.Cut(address.Hostname(), ".")
	var login, authority corev1.Secret
	if err := cmp.Or(
		c.Get(ctx, client.ObjectKey{Namespace: installation.Namespace, Name: service + "-" + natsauth.SubscriberUser}, &login),
		c.Get(ctx, client.ObjectKey{Namespace: installation.Namespace, Name: service + "-ca"}, &authority),
	); err != nil {
		return nil, fmt.Errorf("reading the subscriber's login; without that right, use --nats-url: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.Data["ca.crt"])
	return nats.Connect(address.String(), nats.UserInfo(natsauth.SubscriberUser, strings.TrimSpace(string(login.Data["password"]))),
		nats.Secure(&tls.Config{RootCAs: roots, ServerName: address.Hostname(), MinVersion: tls.VersionTLS12}),
		nats.SetCustomDialer(natsDialer(func() (net.Conn, error) { return c.dial(ctx, "nats", 4222) })),
		nats.SkipHostLookup(), nats.Timeout(10*time.Second), nats.MaxReconnects(-1))
}
