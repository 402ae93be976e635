package bus

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// Publisher publishes public events for a program that does not follow the state stream. It leaves creating their
// stream to the aggregator. It is not safe for concurrent use.
type Publisher struct {
	NATS natsconn.Options
	// Service is the program's name, which is also that of its NATS user.
	Service string
	Log     logr.Logger

	js jetstream.JetStream
}

// Publish returns once NATS has stored an event. It connects first if it has to, so neither NATS nor the files with the
// credentials need to exist when the program starts.
func (p *Publisher) Publish(ctx context.Context, subject, id string, body []byte) error {
	err := p.connect()
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		_, err = p.js.PublishMsg(ctx, newEventMessage(subject, id, body))
	}
	if err != nil {
		p.Close()
		return fmt.Errorf("publishing to NATS: %s", redact.Text(err.Error(), 300))
	}
	return nil
}

func (p *Publisher) connect() error {
	if p.js != nil && p.js.Conn().IsConnected() {
		return nil
	}
	p.Close()
	conn, err := nats.Connect(p.NATS.URL,
		p.NATS.Credentials.Apply,
		nats.Name(p.NATS.Prefix+"-"+p.Service),
		nats.CustomInboxPrefix(natsauth.Inbox(p.NATS.Prefix, p.Service)),
		nats.NoReconnect(),
		// A permissions error is reported here, and the request itself only times out.
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { p.Log.Error(err, "NATS reported an error") }),
	)
	if err != nil {
		return err
	}
	if p.js, err = jetstream.New(conn); err != nil {
		conn.Close()
	}
	return err
}

// Close ends the connection, if there is one.
func (p *Publisher) Close() {
	if p.js != nil {
		p.js.Conn().Close()
		p.js = nil
	}
}
