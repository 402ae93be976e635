// Command subscriber prints Stocktake's public events, and saves each new SBOM. Its durable consumer
// keeps its place, so after downtime it goes on where it stopped. In a pod that is bound to a scan it
// needs no other setting.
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

var (
	server  = flag.String("nats", "", "the NATS server, as tls://subscriber:PASSWORD@HOST; the default is $NATS_URL")
	roots   = flag.String("ca", os.Getenv("NATS_CA"), "a file with its root certificate; the default is $NATS_CA")
	prefix  = flag.String("prefix", messages.DefaultPrefix, "the chart's nats.prefix")
	durable = flag.String("durable", "example", "the name under which NATS keeps this subscriber's place")
	scan    = flag.String("scan", "*/*", "the scans to follow, as namespace/name")
	out     = flag.String("out", "sboms", "the directory to save SBOMs in")
	volume  = flag.String("volume", "", "where the claim of pvc:// locations is mounted")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	options := []nats.Option{nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort()}
	if *roots != "" {
		options = append(options, nats.RootCAs(*roots))
	}
	conn, err := nats.Connect(cmp.Or(*server, bound("nats-url"), os.Getenv("NATS_URL")), append(options, useBinding()...)...)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		log.Fatal(err)
	}
	// If NATS loses its disk the consumer goes too, so each round makes sure that it exists.
	for ctx.Err() == nil {
		if err := round(ctx, js); err != nil && ctx.Err() == nil {
			log.Print(err)
			time.Sleep(time.Second)
		}
	}
}

// round handles events until there is a pause.
func round(ctx context.Context, js jetstream.JetStream) error {
	namespace, name, _ := strings.Cut(*scan, "/")
	consumer, err := js.CreateOrUpdateConsumer(ctx, cmp.Or(bound("nats-stream"), messages.EventStream(*prefix)), jetstream.ConsumerConfig{
		Durable: cmp.Or(bound("nats-consumer"), *durable), AckWait: 30 * time.Second,
		FilterSubject: cmp.Or(bound("nats-subject"), messages.AnyEvent.Subject(*prefix, namespace, cmp.Or(name, "*"))),
	})
	if err != nil {
		return fmt.Errorf("subscribing: %w", errors.Join(err, js.Conn().LastError()))
	}
	for ctx.Err() == nil {
		msg, err := consumer.Next(jetstream.FetchMaxWait(2 * time.Second))
		if errors.Is(err, nats.ErrTimeout) {
			return nil
		} else if err != nil {
			return err
		}
		// An event that is not acknowledged comes again, so handle must be safe to repeat.
		if err = handle(context.WithoutCancel(ctx), msg.Data()); err != nil {
			err = errors.Join(err, msg.NakWithDelay(10*time.Second))
		} else {
			err = msg.DoubleAck(context.WithoutCancel(ctx))
		}
		if err != nil {
			log.Print(err)
		}
	}
	return nil
}

func handle(ctx context.Context, data []byte) error {
	var event messages.Event[json.RawMessage]
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case messages.ScanStarted, messages.ScanCompleted:
		var run messages.ScanData
		if err := json.Unmarshal(event.Data, &run); err != nil {
			return err
		}
		fmt.Println(event.Type, event.Subject, "run", run.Run, cmp.Or(run.Result, run.Cause))
	case messages.ImageScanned, messages.ImageFailed, messages.ImageEntered, messages.ImageLeft:
		var image messages.ImageData
		err := json.Unmarshal(event.Data, &image)
		detail := image.Reason
		if err == nil && event.Type == messages.ImageScanned {
			detail, err = save(ctx, image)
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", event.Type, image.Location, err)
		}
		fmt.Println(event.Type, event.Subject, image.Refs, detail)
	}
	return nil // a later release may add types
}
