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

const natsPort = 4222

// ErrExternalNATS means that the installation uses a NATS server that the chart does not run.
var ErrExternalNATS = errors.New("the installation uses an external NATS: give its address with --nats-url")

// NATSPrefix returns the prefix of the installation's NATS subjects.
func (i *Installation) NATSPrefix() string {
	return cmp.Or(i.Flag("aggregator", "nats-prefix"), messages.DefaultPrefix)
}

// natsDialer is a nats.CustomDialer that ignores the address.
type natsDialer func() (net.Conn, error)

func (d natsDialer) Dial(string, string) (net.Conn, error) { return d() }

// ConnectNATS connects to the chart's NATS server through a port-forward, as the subscriber user.
func (c *Cluster) ConnectNATS(ctx context.Context) (*nats.Conn, error) {
	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(installation.Flag("aggregator", "nats-url"))
	if err != nil || installation.Flag("aggregator", "nats-user") == "" {
		return nil, ErrExternalNATS
	}

	// The chart names the Secrets after the NATS Service.
	service, _, _ := strings.Cut(address.Hostname(), ".")
	secretKey := func(suffix string) client.ObjectKey {
		return client.ObjectKey{Namespace: installation.Namespace, Name: service + "-" + suffix}
	}
	var credentials, ca corev1.Secret
	err = cmp.Or(c.Get(ctx, secretKey(natsauth.SubscriberUser), &credentials), c.Get(ctx, secretKey("ca"), &ca))
	if err != nil {
		return nil, fmt.Errorf("reading the subscriber's credentials; without that permission, use --nats-url: %w", err)
	}

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Data["ca.crt"])
	return nats.Connect(address.String(),
		nats.UserInfo(natsauth.SubscriberUser, strings.TrimSpace(string(credentials.Data["password"]))),
		nats.Secure(&tls.Config{RootCAs: roots, ServerName: address.Hostname(), MinVersion: tls.VersionTLS12}),
		nats.SetCustomDialer(natsDialer(func() (net.Conn, error) { return c.dial(ctx, "nats", natsPort) })),
		nats.SkipHostLookup(),
		nats.Timeout(10*time.Second),
		nats.MaxReconnects(-1),
	)
}
