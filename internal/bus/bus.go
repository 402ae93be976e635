// Package bus connects Stocktake's services through a NATS JetStream stream, the state stream. Package
// statemsg defines the messages, and says which service publishes each.
//
// For reading, a Bus works like an informer. It keeps an in-memory copy of the stream, called the view,
// and queues a scan's UID when one of that scan's messages changes. A controller watches Source and reads
// a Snapshot.
//
// For writing, a service passes the desired state to a Publish method, which sends only the messages that
// differ from the view. If NATS loses its data, every scan is queued and the services publish it all again.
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
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

var (
	// ErrNotSynced means that the view is not in sync with the stream. The caller need not retry, because
	// its scan is queued again once the view has synced.
	ErrNotSynced = errors.New("not following the NATS stream")
	// ErrStaleLeader means that another replica has since become this service's leader.
	ErrStaleLeader = errors.New("a newer leader is publishing")
)

// Options configure a Bus.
type Options struct {
	URL         string
	Credentials natsconn.Credentials
	// Prefix starts every subject and stream name.
	Prefix string
	// Shard limits the view to some of the scans.
	Shard statemsg.Shard
	// DisableFencing lets several processes of the service publish at once. It is safe only for a service
	// whose messages do no harm when they arrive late.
	DisableFencing bool
	// Service is this process's name as a producer.
	Service string
	// Kinds lists the kinds to keep in the view. It must include the kinds that the service publishes.
	Kinds []statemsg.Kind
	// PublishesEvents is set for the service that publishes the public events and creates their stream.
	PublishesEvents bool
	// Replicas is the replica count of a stream that the Bus has to create.
	Replicas int
	// StateMaxBytes and EventsMaxBytes limit the size of a stream that the Bus has to create. Some NATS
	// accounts refuse a stream that has no limit.
	StateMaxBytes, EventsMaxBytes int64
	// CheckEvery is how often the Bus checks whether the stream has been replaced or emptied.
	CheckEvery time.Duration
	// ResyncEvery is how often the Bus rebuilds the view and queues every scan, even if nothing looks wrong.
	ResyncEvery time.Duration
	Log         logr.Logger
}

// Bus is a connection to NATS, and a view of the state stream.
type Bus struct {
	opts Options
	conn *nats.Conn
	js   jetstream.JetStream

	// mu guards the fields below, and the contents of every view.
	mu   sync.Mutex
	view *view
	// synced is true while view has caught up with the stream and is receiving new messages.
	synced bool
	// viewChanged is closed and replaced whenever view or synced changes.
	viewChanged chan struct{}
	// cancelFollow ends the current call of follow, which makes Start rebuild the view.
	cancelFollow context.CancelCauseFunc
	// epoch is this process's fencing token. It is zero until the first publish, which only a leader makes.
	epoch     int64
	listeners []listener
	// deferred holds the scans whose publish failed with ErrNotSynced. They are queued after the next sync.
	deferred map[types.UID]struct{}
	// lastHeartbeat is when the watcher's latest heartbeat or Scan message arrived.
	lastHeartbeat time.Time
	// confirmedAt holds when the watcher last confirmed that each scan's messages are up to date.
	confirmedAt map[types.UID]time.Time
}

// New returns a Bus without waiting for NATS. The Bus keeps trying to connect in the background.
func New(opts Options) (*Bus, error) {
	registerMetrics()
	b := &Bus{
		opts:         opts,
		view:         newView(),
		viewChanged:  make(chan struct{}),
		cancelFollow: func(error) {},
		deferred:     map[types.UID]struct{}{},
		confirmedAt:  map[types.UID]time.Time{},
	}
	if opts.DisableFencing {
		b.epoch = 1 // All processes share one epoch, so none becomes a stale leader.
	}

	var err error
	b.conn, err = nats.Connect(opts.URL, b.connectOptions()...)
	if err != nil {
		return nil, fmt.Errorf("the NATS URL or credentials cannot be used: %s", redact.Text(err.Error(), 300))
	}

	b.js, err = jetstream.New(b.conn, jetstream.WithPublishAsyncTimeout(requestTimeout))
	if err != nil {
		b.conn.Close()
		return nil, err
	}
	return b, nil
}

func (b *Bus) connectOptions() []nats.Option {
	log := b.opts.Log
	throttle := rate.Sometimes{Interval: 10 * time.Second}
	logConnectError := func(conn *nats.Conn, err error) {
		// Only the first attempt fails with ErrNoServers. Later attempts report the actual cause.
		if errors.Is(err, nats.ErrNoServers) {
			return
		}
		throttle.Do(func() {
			log.Info("Cannot connect to NATS", "servers", conn.Servers(), "cause", redact.Text(err.Error(), 500))
		})
	}

	return []nats.Option{
		b.opts.Credentials.Apply,
		nats.Name(b.opts.Prefix + "-" + b.opts.Service),
		nats.CustomInboxPrefix(natsauth.Inbox(b.opts.Prefix, b.opts.Service)),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500 * time.Millisecond),
		// Buffer nothing while disconnected: the state would be out of date by the time it was sent.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(5 * time.Second),
		// A server may come back with an older stream, or with none.
		nats.DisconnectErrHandler(func(*nats.Conn, error) {
			b.rebuildView(errors.New("disconnected from NATS"))
		}),
		nats.ReconnectErrHandler(logConnectError),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Error(err, "NATS reported an error")
		}),
	}
}

// NeedLeaderElection returns false, so that a standby already has its view when it becomes the leader.
func (b *Bus) NeedLeaderElection() bool { return false }

// Ready is a readiness check. It fails while the view is not in sync with the stream.
func (b *Bus) Ready(*http.Request) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.synced {
		return ErrNotSynced
	}
	return nil
}

// RequestResync makes the Bus rebuild its view soon. Call it when a message may have been removed from the
// stream, because the periodic checks cannot detect the loss of a single message.
func (b *Bus) RequestResync() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.view.resyncRequested = true
}

// rebuildView makes Start read the stream again from the beginning, and log the cause.
func (b *Bus) rebuildView(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cancelFollow(cause)
}

// signalViewChanged wakes the goroutines in waitForSequence. The caller holds mu.
func (b *Bus) signalViewChanged() {
	close(b.viewChanged)
	b.viewChanged = make(chan struct{})
}
