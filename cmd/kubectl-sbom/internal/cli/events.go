package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

type eventOptions struct {
	follow                    bool
	since                     time.Duration
	url, roots, creds, prefix string
}

func (a *app) events() *cobra.Command {
	var o eventOptions
	command := &cobra.Command{
		Use:   "events [SCAN]",
		Short: "Print the public events of scans, in all namespaces unless -n is given",
		Long: `Print the public events of scans.

-n chooses the events of that namespace's scans, and those about its workloads' images in any scan.
With SCAN, it is the namespace of that scan.`,
		Example:           "  kubectl sbom events --follow\n  kubectl sbom events prod --since 24h -o json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.complete(a.scanNames),
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			namespace, name := cmp.Or(a.narrowed(c), "*"), cmp.Or(strings.Join(args, ""), "*")
			if first, second, ok := strings.Cut(name, "/"); ok {
				namespace, name = first, second
			}
			if strings.ContainsAny(namespace, "> \t.") || strings.ContainsAny(name, "> \t/") || namespace == "" || name == "" {
				return fmt.Errorf("%s/%s cannot name a scan", namespace, name)
			} else if o.since < 0 {
				return fmt.Errorf("--since is %s: give how long ago, such as 1h", o.since)
			}
			conn, err := o.connect(ctx, c)
			if err != nil {
				return err
			}
			defer conn.Close()
			conn.SetDisconnectErrHandler(func(conn *nats.Conn, _ error) {
				if conn.IsReconnecting() {
					a.note("The connection to NATS was lost. Trying again.")
				}
			})
			conn.SetReconnectHandler(func(*nats.Conn) { a.note("Connected to NATS again.") })
			if len(args) > 0 || namespace == "*" {
				return o.read(ctx, conn, messages.AnyEvent.Subject(o.prefix, namespace, name), a.printEvent)
			}
			return o.read(ctx, conn, messages.AnyEvent.Subject(o.prefix, "*", "*"), func(data []byte) error {
				if !concerns(data, namespace) {
					return nil
				}
				return a.printEvent(data)
			})
		}),
	}
	command.Flags().BoolVarP(&o.follow, "follow", "f", false, "Go on printing new events")
	command.Flags().DurationVar(&o.since, "since", time.Hour, "How far back to start; events are kept for 168h")
	command.Flags().StringVar(&o.url, "nats-url", "", "A NATS to connect to, with its login, in place of a port-forward")
	command.Flags().StringVar(&o.roots, "nats-ca", os.Getenv("NATS_CA"), "A `file` with its root certificate [$NATS_CA]")
	command.Flags().StringVar(&o.creds, "nats-credentials", "", "A .creds `file` for it")
	command.Flags().StringVar(&o.prefix, "nats-prefix", "", "The chart's nats.prefix, if the installation cannot be read")
	return a.withOutput(command)
}

func (o *eventOptions) connect(ctx context.Context, c *cluster.Cluster) (*nats.Conn, error) {
	if installation, err := c.Installation(ctx); err == nil && o.prefix == "" {
		o.prefix = installation.Prefix()
	}
	if o.prefix = cmp.Or(o.prefix, messages.DefaultPrefix); o.url == "" {
		return c.NATS(ctx)
	}
	options := []nats.Option{nats.MaxReconnects(-1)}
	if o.roots != "" {
		options = append(options, nats.RootCAs(o.roots))
	}
	if o.creds != "" {
		options = append(options, nats.UserCredentials(o.creds))
	}
	conn, err := nats.Connect(o.url, options...)
	if err != nil {
		return nil, errors.New("connecting to NATS: " + redact.Text(err.Error(), 300))
	}
	return conn, nil
}

// read goes by time and not by sequence, so that it also follows a stream that was lost and made again.
func (o *eventOptions) read(ctx context.Context, conn *nats.Conn, subject string, show func([]byte) error) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	from := time.Now().Add(-o.since)
	for first := true; ctx.Err() == nil; first = false {
		consumer, err := js.CreateConsumer(ctx, messages.EventStream(o.prefix), jetstream.ConsumerConfig{
			FilterSubject: subject, DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &from,
			AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
		})
		if err != nil && first {
			return fmt.Errorf("reading the events: %w", err)
		} else if err == nil {
			if done, err := o.drain(ctx, consumer, &from, show); done {
				return err
			}
		}
		time.Sleep(time.Second)
	}
	return nil
}

// drain is not done if the consumer was lost while following.
func (o *eventOptions) drain(ctx context.Context, consumer jetstream.Consumer, from *time.Time, show func([]byte) error) (done bool, err error) {
	feed, err := consumer.Messages(jetstream.PullHeartbeat(2*time.Second), jetstream.WithMessagesErrOnMissingHeartbeat(true))
	if err != nil {
		return true, err
	}
	defer feed.Stop()
	for left := consumer.CachedInfo().NumPending; o.follow || left > 0; {
		msg, err := feed.Next(jetstream.NextContext(ctx))
		if err != nil {
			return !o.follow, err
		}
		if meta, err := msg.Metadata(); err == nil {
			left, *from = meta.NumPending, meta.Timestamp.Add(time.Nanosecond)
		}
		if err := show(msg.Data()); err != nil {
			return true, err
		}
	}
	return true, nil
}

// concerns reports whether an event is of a scan in the namespace, or about an image that is used there.
func concerns(data []byte, namespace string) bool {
	var event messages.ImageEvent
	if json.Unmarshal(data, &event) != nil {
		return true // printing it gives the error
	}
	return event.Data.Scan.Namespace == namespace || slices.Contains(event.Data.Namespaces, namespace) ||
		slices.ContainsFunc(event.Data.Workloads, func(w messages.Workload) bool { return w.Namespace == namespace })
}

func (a *app) printEvent(data []byte) error {
	if a.format == "yaml" {
		_, _ = fmt.Fprintln(a.out, "---")
	}
	if a.structured() {
		return a.printJSON(append(data, '\n'))
	}
	var (
		run   messages.ScanEvent
		image messages.ImageEvent
	)
	if err := errors.Join(json.Unmarshal(data, &run), json.Unmarshal(data, &image)); err != nil {
		return fmt.Errorf("reading an event: %w", err)
	}
	details := append([]string{cmp.Or(run.Data.Result, run.Data.Cause)}, image.Data.Refs...)
	if counts := run.Data.Images; counts != nil {
		details = append(details, fmt.Sprintf("(%d of %d scanned)", counts.Scanned, counts.Total))
	}
	if details = append(details, image.Data.Reason); a.format == "wide" {
		details = append(details, image.Data.Location, image.Data.Message)
	}
	_, err := fmt.Fprintln(a.out, inventory.Printable(fmt.Sprintf("%s  %-14s  %s  run %d  %s",
		run.Time.Local().Format(time.RFC3339), run.Type, run.Subject, run.Data.Run, strings.Join(strings.Fields(strings.Join(details, " ")), " "))))
	return err
}
