package integration

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/stocktake-k8s/stocktake/internal/bus/natsusers"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

func publishTo(conn *nats.Conn, subject string) error { return conn.Publish(subject, nil) }

func subscribeTo(conn *nats.Conn, subject string) error {
	_, err := conn.SubscribeSync(subject)
	return err
}

func TestEachNATSUserMayUseOnlyItsOwnSubjects(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	// Neither a service nor the server acts on a message to any of these subjects.
	tests := []struct {
		subject string
		use     func(*nats.Conn, string) error
		allowed []string
	}{
		{use: publishTo, subject: "stocktake.state.v1.scan.x", allowed: []string{"watcher"}},
		{use: publishTo, subject: "stocktake.state.v1.image.x", allowed: []string{"watcher"}},
		{use: publishTo, subject: "stocktake.state.v1.slice.x", allowed: []string{"watcher"}},
		{use: publishTo, subject: "stocktake.state.v1.fire.x", allowed: []string{"scheduler"}},
		{use: publishTo, subject: "stocktake.state.v1.job.x", allowed: []string{"dispatcher"}},
		{use: publishTo, subject: "stocktake.events.x", allowed: []string{"aggregator"}},
		{use: publishTo, subject: "stocktake.events.vulnerability.x.x.x", allowed: []string{"aggregator", "catalog"}},
		{use: publishTo, subject: "$JS.API.CONSUMER.INFO.STOCKTAKE_STATE.x", allowed: rig.Names},
		{use: publishTo, subject: "$JS.API.CONSUMER.INFO.STOCKTAKE_EVENTS.x", allowed: []string{"subscriber"}},
		{use: publishTo, subject: "$JS.API.STREAM.MSG.GET.STOCKTAKE_STATE"},
		{use: publishTo, subject: "$JS.API.STREAM.UPDATE.STOCKTAKE_EVENTS"},
		{use: subscribeTo, subject: ">"},
		{use: subscribeTo, subject: "stocktake.state.>"},
		{use: subscribeTo, subject: "stocktake.events.>", allowed: []string{"subscriber"}},
		{use: subscribeTo, subject: "_INBOX.x", allowed: []string{"subscriber"}},
		{use: subscribeTo, subject: "_INBOX_stocktake_watcher.x", allowed: []string{"watcher"}},
	}
	silenceErrors := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	for _, user := range natsusers.All {
		for _, test := range tests {
			conn := testenv.Must(cluster.ConnectNATS(user, silenceErrors))(t)
			testenv.Check(t, errors.Join(test.use(conn, test.subject), conn.Flush()))
			allowed := !errors.Is(conn.LastError(), nats.ErrPermissionViolation)
			conn.Close()
			expectEqual(t, "whether the "+user+" may use "+test.subject, slices.Contains(test.allowed, user), allowed)
		}
	}
}

func TestNATSRequiresCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	_, err := nats.Connect(cluster.NATS.URL(), nats.RootCAs(cluster.Dir+"/ca.crt"))
	if !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("connecting without credentials: got %v, want an authorization error", err)
	}
	_, err = nats.Connect(cluster.NATS.URL())
	if err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("connecting without the CA: got %v, want a certificate error", err)
	}
}

func TestEachStreamHasASizeLimit(t *testing.T) {
	t.Parallel()
	js := sharedCluster().jetStream(t, "aggregator")
	for name, want := range map[string]int64{"STOCKTAKE_STATE": 256 << 20, "STOCKTAKE_EVENTS": 512 << 20} {
		testenv.Eventually(t, func() error {
			stream, err := js.Stream(t.Context(), name)
			if err != nil {
				return err // The services may not have created it yet.
			}
			expectEqual(t, "the size limit of "+name, want, stream.CachedInfo().Config.MaxBytes)
			return nil
		})
	}
}
