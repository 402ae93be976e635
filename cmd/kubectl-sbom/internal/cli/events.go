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
	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// wildcard matches any one token of a NATS subject.
const wildcard = "*"

type eventsOptions struct {
	follow bool
	since  time.Duration

	natsURL         string
	caFile          string
	credentialsFile string
	prefix          string
}

func (a *app) newEventsCommand() *cobra.Command {
	var opts eventsOptions
	command := &cobra.Command{
		Use:   "events [SCAN]",
		Short: "Print the public events, in all namespaces unless -n is given",
		Long: `Print the public events of scans and vulnerabilities.

-n selects the events of that namespace's scans and vulnerabilities, and the events of any scan about images that its
workloads use. With SCAN, -n is the namespace of that scan, and there are no events of vulnerabilities.`,
		Example: `  kubectl sbom events --follow
  kubectl sbom events prod --since 24h -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeWith(a.scanNames),
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			return a.runEvents(ctx, c, args, opts)
		}),
	}

	flags := command.Flags()
	flags.BoolVarP(&opts.follow, "follow", "f", false, "Keep printing new events")
	flags.DurationVar(&opts.since, "since", time.Hour, "How far back to start; events are kept for 168h")
	flags.StringVar(&opts.natsURL, "nats-url", "",
		"The URL of a NATS server, with credentials, to use instead of a port-forward")
	flags.StringVar(&opts.caFile, "nats-ca", os.Getenv("NATS_CA"),
		"A `file` with the CA certificate for --nats-url [$NATS_CA]")
	flags.StringVar(&opts.credentialsFile, "nats-credentials", "", "A .creds `file` for --nats-url")
	flags.StringVar(&opts.prefix, "nats-prefix", "", "The chart's nats.prefix, if you may not read its Deployments")
	a.addOutputFlag(command)
	return command
}

func (a *app) runEvents(ctx context.Context, c *cluster.Cluster, args []string, opts eventsOptions) error {
	namespace, name, err := scanSubjectTokens(a.explicitNamespace(c), optionalArg(args))
	if err != nil {
		return err
	}
	if opts.since < 0 {
		return fmt.Errorf("--since is %s: give how long ago, such as 1h", opts.since)
	}

	prefix := opts.subjectPrefix(ctx, c)
	conn, err := opts.connect(ctx, c)
	if err != nil {
		return err
	}
	defer conn.Close()
	a.reportReconnects(conn)

	reader := eventReader{
		stream:  messages.EventStream(prefix),
		subject: messages.AnyEvent.Subject(prefix, namespace, name),
		start:   time.Now().Add(-opts.since),
		follow:  opts.follow,
		handle:  a.printEvent,
	}
	if len(args) == 0 && namespace != wildcard {
		// A scan in any namespace can cover this namespace's workloads, so the subject cannot do the filtering.
		reader.subject = messages.AnyEvent.Subject(prefix, wildcard, wildcard)
		reader.handle = func(data []byte) error {
			if !concernsNamespace(data, namespace) {
				return nil
			}
			return a.printEvent(data)
		}
	}
	return reader.run(ctx, conn)
}

// scanSubjectTokens returns the subject tokens that select a scan, given as NAME or NAMESPACE/NAME.
// An empty namespace or scan becomes a wildcard.
func scanSubjectTokens(defaultNamespace, scan string) (namespace, name string, err error) {
	namespace, name, qualified := strings.Cut(scan, "/")
	if !qualified {
		namespace = cmp.Or(defaultNamespace, wildcard)
		name = cmp.Or(scan, wildcard)
	}

	validNamespace := namespace != "" && !strings.ContainsAny(namespace, "> \t.")
	validName := name != "" && !strings.ContainsAny(name, "> \t/")
	if !validNamespace || !validName {
		return "", "", fmt.Errorf("%s/%s cannot name a scan", namespace, name)
	}
	return namespace, name, nil
}

func (o eventsOptions) subjectPrefix(ctx context.Context, c *cluster.Cluster) string {
	if o.prefix != "" {
		return o.prefix
	}
	installation, err := c.Installation(ctx)
	if err != nil {
		return messages.DefaultPrefix
	}
	return installation.NATSPrefix()
}

func (o eventsOptions) connect(ctx context.Context, c *cluster.Cluster) (*nats.Conn, error) {
	if o.natsURL == "" {
		return c.ConnectNATS(ctx)
	}

	options := []nats.Option{nats.MaxReconnects(-1)}
	if o.caFile != "" {
		options = append(options, nats.RootCAs(o.caFile))
	}
	if o.credentialsFile != "" {
		options = append(options, nats.UserCredentials(o.credentialsFile))
	}
	conn, err := nats.Connect(o.natsURL, options...)
	if err != nil {
		// The error may quote the URL, which contains a password.
		return nil, errors.New("connecting to NATS: " + redact.Text(err.Error(), 300))
	}
	return conn, nil
}

func (a *app) reportReconnects(conn *nats.Conn) {
	conn.SetDisconnectErrHandler(func(conn *nats.Conn, _ error) {
		if conn.IsReconnecting() {
			a.notef("The connection to NATS was lost. Trying again.")
		}
	})
	conn.SetReconnectHandler(func(*nats.Conn) { a.notef("Connected to NATS again.") })
}

// concernsNamespace reports whether an event is about a scan or a vulnerability in the namespace, or an image used
// there.
func concernsNamespace(data []byte, namespace string) bool {
	var event messages.ImageEvent
	if json.Unmarshal(data, &event) != nil {
		return true // printEvent reports the error
	}
	return event.Data.Scan.Namespace == namespace || strings.HasPrefix(event.Subject, namespace+"/") ||
		slices.Contains(event.Data.Namespaces, namespace) ||
		slices.ContainsFunc(event.Data.Workloads, func(w messages.Workload) bool { return w.Namespace == namespace })
}

func (a *app) printEvent(data []byte) error {
	if a.format == formatYAML {
		_, _ = fmt.Fprintln(a.stdout, "---")
	}
	if a.format.isStructured() {
		return a.printJSON(append(data, '\n'))
	}

	line, err := eventLine(data, a.format == formatWide)
	if err != nil {
		return fmt.Errorf("reading an event: %w", err)
	}
	return a.printLine(line)
}
