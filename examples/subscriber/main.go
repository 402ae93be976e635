// Command subscriber prints Stocktake's public events, and saves each new SBOM. It uses a durable JetStream consumer,
// so after downtime it continues where it stopped. In a pod that is bound to a scan, it needs no configuration.
//
//	go run ./examples/subscriber -out sboms
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

const (
	// ackWait is how long NATS waits for an acknowledgement before it redelivers an event.
	ackWait = 30 * time.Second
	// redeliveryDelay is the pause before an event that failed is tried again.
	redeliveryDelay = 10 * time.Second
	idleTimeout     = 2 * time.Second
)

var (
	natsURL   = flag.String("nats", "", "the NATS server, as tls://subscriber:PASSWORD@HOST; the default is $NATS_URL")
	caFile    = flag.String("ca", os.Getenv("NATS_CA"), "the server's CA certificate file; the default is $NATS_CA")
	prefix    = flag.String("prefix", messages.DefaultPrefix, "the chart's nats.prefix")
	durable   = flag.String("durable", "example", "the name of the durable consumer")
	scan      = flag.String("scan", "*/*", "the scans to follow, as namespace/name")
	outDir    = flag.String("out", "sboms", "the directory to save SBOMs in")
	volumeDir = flag.String("volume", "", "the directory where the PVC of pvc:// locations is mounted")

	catalogURL = flag.String("catalog", "", "the catalog's URL, for catalog:// locations")
)

func main() {
	flag.Parse()
	exportOutputCredentials()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	conn, err := connect()
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		log.Fatal(err)
	}

	for ctx.Err() == nil {
		if err := consumeUntilIdle(ctx, js); err != nil && ctx.Err() == nil {
			log.Print(err)
			time.Sleep(time.Second)
		}
	}
}

// connect returns a connection that reconnects forever, even after an authentication error.
func connect() (*nats.Conn, error) {
	options := []nats.Option{nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort()}
	if *caFile != "" {
		options = append(options, nats.RootCAs(*caFile))
	}
	options = append(options, bindingNATSOptions()...)

	url := cmp.Or(*natsURL, bindingValue("nats-url"), os.Getenv("NATS_URL"))
	return nats.Connect(url, options...)
}

// consumeUntilIdle handles events until none arrives for idleTimeout. Each call makes sure that the consumer exists,
// because NATS forgets the consumer if it loses its disk.
func consumeUntilIdle(ctx context.Context, js jetstream.JetStream) error {
	consumer, err := ensureConsumer(ctx, js)
	if err != nil {
		// A permissions error is reported on the connection, and the request itself only times out.
		return fmt.Errorf("subscribing: %w", errors.Join(err, js.Conn().LastError()))
	}

	for ctx.Err() == nil {
		msg, err := consumer.Next(jetstream.FetchMaxWait(idleTimeout))
		if errors.Is(err, nats.ErrTimeout) {
			return nil
		}
		if err != nil {
			return err
		}
		// Finish the current event even during shutdown.
		if err := handleAndAck(context.WithoutCancel(ctx), msg); err != nil {
			log.Print(err)
		}
	}
	return nil
}

// ensureConsumer prefers the binding's names to the flags, because the binding's credentials allow no other names.
func ensureConsumer(ctx context.Context, js jetstream.JetStream) (jetstream.Consumer, error) {
	namespace, name, _ := strings.Cut(*scan, "/")
	subject := messages.AnyEvent.Subject(*prefix, namespace, cmp.Or(name, "*"))

	stream := cmp.Or(bindingValue("nats-stream"), messages.EventStream(*prefix))
	return js.CreateOrUpdateConsumer(ctx, stream, jetstream.ConsumerConfig{
		Durable:       cmp.Or(bindingValue("nats-consumer"), *durable),
		FilterSubject: cmp.Or(bindingValue("nats-subject"), subject),
		AckWait:       ackWait,
	})
}

func handleAndAck(ctx context.Context, msg jetstream.Msg) error {
	if err := handle(ctx, msg.Data()); err != nil {
		return errors.Join(err, msg.NakWithDelay(redeliveryDelay))
	}
	return msg.DoubleAck(ctx)
}

// handle must be idempotent, because NATS redelivers an event until it is acknowledged.
func handle(ctx context.Context, data []byte) error {
	var event messages.Event[json.RawMessage]
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}

	switch event.Type {
	case messages.ScanStarted, messages.ScanCompleted:
		return handleScanEvent(event)
	case messages.ImageScanned, messages.ImageFailed, messages.ImageEntered, messages.ImageLeft:
		return handleImageEvent(ctx, event)
	case messages.VulnerabilityFound, messages.VulnerabilityResolved:
		return handleVulnerabilityEvent(event)
	default:
		return nil // A later release may add event types.
	}
}

func handleScanEvent(event messages.Event[json.RawMessage]) error {
	var run messages.ScanData
	if err := json.Unmarshal(event.Data, &run); err != nil {
		return err
	}
	fmt.Println(event.Type, event.Subject, "run", run.Run, cmp.Or(run.Result, run.Cause))
	return nil
}

func handleImageEvent(ctx context.Context, event messages.Event[json.RawMessage]) error {
	var image messages.ImageData
	if err := json.Unmarshal(event.Data, &image); err != nil {
		return fmt.Errorf("%s: %w", event.Type, err)
	}
	if event.Type != messages.ImageScanned {
		fmt.Println(event.Type, event.Subject, image.Refs, image.Reason)
		return nil
	}

	saved, err := saveSBOM(ctx, image)
	if err != nil {
		return fmt.Errorf("%s %s: %w", event.Type, image.Location, err)
	}
	fmt.Println(event.Type, event.Subject, image.Refs, saved)
	return nil
}

func handleVulnerabilityEvent(event messages.Event[json.RawMessage]) error {
	var data messages.VulnerabilityData
	if err := json.Unmarshal(event.Data, &data); err != nil {
		return fmt.Errorf("%s: %w", event.Type, err)
	}
	// The advisory's name and the owners come from outside, so they are quoted.
	fmt.Printf("%s %q %s %q\n", event.Type, event.Subject, cmp.Or(data.Reason, data.Severity), data.Owners)
	return nil
}
