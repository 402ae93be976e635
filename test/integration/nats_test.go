package integration

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/stocktake-k8s/stocktake/internal/bus/natsusers"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestEachNATSUserHasOnlyItsOwnSubjects(t *testing.T) {
	t.Parallel()
	// No subject here is one that a service or the server would act on.
	publishers := map[string]string{
		"stocktake.state.v1.scan.x": "watcher", "stocktake.state.v1.image.x": "watcher", "stocktake.state.v1.fire.x": "scheduler",
		"stocktake.state.v1.slice.x": "watcher", "stocktake.state.v1.job.x": "dispatcher", "stocktake.events.x": "aggregator",
		"$JS.API.CONSUMER.INFO.STOCKTAKE_STATE.x":  "watcher scheduler dispatcher aggregator",
		"$JS.API.CONSUMER.INFO.STOCKTAKE_EVENTS.x": "subscriber",
		"$JS.API.STREAM.MSG.GET.STOCKTAKE_STATE":   "", "$JS.API.STREAM.UPDATE.STOCKTAKE_EVENTS": "",
	}
	subscribers := map[string]string{"stocktake.state.>": "", ">": "", "stocktake.events.>": "subscriber", "_INBOX_stocktake_watcher.x": "watcher", "_INBOX.x": "subscriber"}
	for _, user := range natsusers.All {
		expect := func(subject, allowed string, use func(*nats.Conn) error) {
			conn := testenv.Must(cluster.ConnectNATS(user, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))(t)
			defer conn.Close()
			testenv.Check(t, errors.Join(use(conn), conn.Flush()))
			if refused := errors.Is(conn.LastError(), nats.ErrPermissionViolation); refused == slices.Contains(strings.Fields(allowed), user) {
				t.Errorf("the %s on %s: %v", user, subject, conn.LastError())
			}
		}
		for subject, allowed := range publishers {
			expect(subject, allowed, func(conn *nats.Conn) error { return conn.Publish(subject, nil) })
		}
		for subject, allowed := range subscribers {
			expect(subject, allowed, func(conn *nats.Conn) error { _, err := conn.SubscribeSync(subject); return err })
		}
	}
	if _, err := nats.Connect(cluster.NATS.URL(), nats.RootCAs(cluster.Dir+"/ca.crt")); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("with no login: %v", err)
	}
	if _, err := nats.Connect(cluster.NATS.URL()); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with no root: %v", err)
	}
}

func TestEachStreamHasASizeLimit(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]int64{"STOCKTAKE_STATE": 256 << 20, "STOCKTAKE_EVENTS": 512 << 20} {
		testenv.Eventually(t, func() error {
			stream, err := connect(t, "aggregator").Stream(t.Context(), name)
			if err == nil && stream.CachedInfo().Config.MaxBytes != want {
				t.Errorf("%s is limited to %d bytes", name, stream.CachedInfo().Config.MaxBytes)
			}
			return err
		})
	}
}
