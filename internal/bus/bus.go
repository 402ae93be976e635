// Package bus makes the state stream look like an informer and a client: a typed view that feeds
// work queues, and writes that publish only what differs from the stream.
package bus

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

var (
	// ErrNotSynced means that the view is not following the stream. Every scan is queued again when it is.
	ErrNotSynced = errors.New("not following the NATS stream")
	// ErrStaleLeader means that another replica has since become this service's leader.
	ErrStaleLeader = errors.New("a newer leader is publishing")
)

// Options configure a Bus.
type Options struct {
	URL         string
	Credentials natsauth.Credentials
	Prefix      string
	// Shard limits the view to some scans.
	Shard statemsg.Shard
	// DisableFencing is set for a service whose messages do no harm however late they come, so that several
	// of its processes may publish at once.
	DisableFencing bool
	// Service is this process's name as a producer.
	Service string
	// Kinds lists the kinds to keep in the view. It includes those that the service publishes.
	Kinds []statemsg.Kind
	// PublishesEvents is set for the service that publishes the public events, and keeps their stream.
	PublishesEvents bool
	// Replicas is used when a stream has to be created.
	Replicas int
	// StateMaxBytes and EventsMaxBytes are too. Some accounts refuse a stream that has no limit.
	StateMaxBytes, EventsMaxBytes int64
	// CheckEvery is how often the stream is checked for having been replaced or emptied.
	CheckEvery time.Duration
	// ResyncEvery is how often the view is rebuilt, and every scan queued, with no sign of trouble.
	ResyncEvery time.Duration
	Log         logr.Logger
}

// Bus is a connection to NATS, and a view of the state stream.
type Bus struct {
	opts Options
	conn *nats.Conn
	js   jetstream.JetStream

	mu   sync.Mutex
	view *view
	// live is set while view is complete and being followed.
	live bool
	// advanced is closed, and replaced, whenever view or live changes.
	advanced chan struct{}
	// interrupt ends the current pass over the stream, with a cause.
	interrupt context.CancelCauseFunc
	// epoch is zero until the first publish, which only a leader makes.
	epoch     int64
	listeners []listener
	// deferred holds the scans that could not be published while the view was not live.
	deferred map[types.UID]struct{}
	// heartbeat is when the watcher was last heard, and confirmed when it last vouched for each scan.
	heartbeat time.Time
	confirmed map[types.UID]time.Time
}

// New returns at once, whether or not NATS is up, and keeps trying to connect.
func New(opts Options) (*Bus, error) {
	register()
	b := &Bus{opts: opts, view: newView(), advanced: make(chan struct{}), interrupt: func(error) {}, deferred: map[types.UID]struct{}{}, confirmed: map[types.UID]time.Time{}}
	if opts.DisableFencing {
		b.epoch = 1
	}
	var err error
	sometimes := rate.Sometimes{Interval: 10 * time.Second}
	b.conn, err = nats.Connect(opts.URL,
		opts.Credentials.Apply,
		nats.Name(opts.Prefix+"-"+opts.Service),
		nats.CustomInboxPrefix(natsauth.Inbox(opts.Prefix, opts.Service)),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500*time.Millisecond),
		// State that waited in a buffer is out of date by the time that it is sent.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(5*time.Second),
		// A server that went away may come back with an older stream, or with none.
		nats.DisconnectErrHandler(func(*nats.Conn, error) { b.restart(errors.New("disconnected from NATS")) }),
		nats.ReconnectErrHandler(func(conn *nats.Conn, err error) {
			if errors.Is(err, nats.ErrNoServers) { // only the first attempt is so vague
				return
			}
			sometimes.Do(func() {
				opts.Log.Info("Cannot connect to NATS", "servers", conn.Servers(), "cause", redact.Text(err.Error(), 500))
			})
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { opts.Log.Error(err, "NATS reported an error") }),
	)
	if err != nil {
		return nil, fmt.Errorf("the NATS URL or login cannot be used: %s", redact.Text(err.Error(), 300))
	}
	if b.js, err = jetstream.New(b.conn, jetstream.WithPublishAsyncTimeout(requestTimeout)); err != nil {
		b.conn.Close()
		return nil, err
	}
	return b, nil
}

// NeedLeaderElection is false, so that a standby has its view ready.
func (b *Bus) NeedLeaderElection() bool { return false }

// Ready is a readiness check.
func (b *Bus) Ready(*http.Request) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.live {
		return ErrNotSynced
	}
	return nil
}

// RequestResync has the view rebuilt soon. The checks cannot see that a single message has been removed.
func (b *Bus) RequestResync() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.view.doubted = true
}

func (b *Bus) restart(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.interrupt(cause)
}

// advance wakes those who wait for the view. The caller holds mu.
func (b *Bus) advance() {
	close(b.advanced)
	b.advanced = make(chan struct{})
}
