package story

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

var eventStreamName = messages.EventStream("stocktake")

// storedEvent is a message in the public stream.
type storedEvent struct {
	Sequence uint64
	StoredAt time.Time
	Subject  string
	Header   nats.Header
	Body     string
	Type     messages.EventType
	// Scan is the namespace and the name of the event's scan.
	Scan string
}

// eventStream is a subscriber outside the cluster. It keeps the credentials that it was first given.
type eventStream struct {
	*sandbox
	url, caFile string
}

func newEventStream(s *sandbox) eventStream {
	password := s.Secret(s.t, harness.ReleaseNamespace, "stocktake-nats-subscriber")["password"]
	ca := s.Secret(s.t, harness.ReleaseNamespace, "stocktake-nats-ca")["ca.crt"]
	caFile := s.t.TempDir() + "/ca.crt"
	testenv.Check(s.t, os.WriteFile(caFile, []byte(ca), 0o600))

	address := strings.TrimSpace(s.run("echo $NATS_ADDRESS"))
	return eventStream{sandbox: s, url: "tls://subscriber:" + password + "@" + address, caFile: caFile}
}

func (e eventStream) connect() jetstream.JetStream {
	var conn *nats.Conn
	testenv.Eventually(e.t, func() (err error) {
		conn, err = nats.Connect(e.url, nats.RootCAs(e.caFile))
		return err
	})
	e.t.Cleanup(conn.Close)
	return testenv.Must(jetstream.New(conn))(e.t)
}

func (e eventStream) createConsumer(name string) jetstream.Consumer {
	config := jetstream.ConsumerConfig{Durable: name}
	return testenv.Must(e.connect().CreateConsumer(e.t.Context(), eventStreamName, config))(e.t)
}

// next waits for an event, and acknowledges it.
func (e eventStream) next(consumer jetstream.Consumer) storedEvent {
	e.t.Helper()
	message := testenv.Must(consumer.Next(jetstream.FetchMaxWait(testenv.Timeout)))(e.t)
	metadata := testenv.Must(message.Metadata())(e.t)
	testenv.Check(e.t, message.DoubleAck(e.t.Context()))

	var event messages.Event[json.RawMessage]
	testenv.Check(e.t, json.Unmarshal(message.Data(), &event))
	return storedEvent{
		Sequence: metadata.Sequence.Stream,
		StoredAt: metadata.Timestamp,
		Subject:  message.Subject(),
		Header:   message.Headers(),
		Body:     string(message.Data()),
		Type:     event.Type,
		Scan:     event.Subject,
	}
}

// awaitCompleted reads the stream from its start until that many runs have completed. It leaves out the events of
// the chart's default scan.
func (e eventStream) awaitCompleted(runs int) (events []storedEvent) {
	e.t.Helper()
	consumer := e.createConsumer(rand.Text())
	for runs > 0 {
		event := e.next(consumer)
		if strings.HasPrefix(event.Scan, harness.ReleaseNamespace+"/") {
			continue
		}
		events = append(events, event)
		if event.Type == messages.ScanCompleted {
			runs--
		}
	}
	return events
}

// consume creates a durable consumer, and acknowledges the stream's first events with it.
func (e eventStream) consume(durable string, count int) {
	e.t.Helper()
	consumer := e.createConsumer(durable)
	for range count {
		e.next(consumer)
	}
}

// resume returns the next event of a durable consumer that must already exist.
func (e eventStream) resume(durable string) storedEvent {
	e.t.Helper()
	return e.next(testenv.Must(e.connect().Consumer(e.t.Context(), eventStreamName, durable))(e.t))
}
