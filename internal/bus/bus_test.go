package bus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/nats-io/nats.go"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
)

const uid = types.UID("scan-1")

func startNATS(t *testing.T) *natsd.Server {
	server := testenv.Must(natsd.Start(t.TempDir()))(t)
	t.Cleanup(server.Stop)
	return server
}

// member is a started bus, with what it has queued and how it ended.
type member struct {
	*Bus
	queued sync.Map
	ended  chan error
}

func join(t *testing.T, server *natsd.Server, service string) *member {
	return joinAs(t, server, service, natsauth.Credentials{})
}

func joinAs(t *testing.T, server *natsd.Server, service string, login natsauth.Credentials) *member {
	m := &member{ended: make(chan error, 1), Bus: testenv.Must(New(Options{
		URL: server.URL(), Credentials: login, Prefix: "test", Service: service, Replicas: 1, StateMaxBytes: 1 << 20, Log: logr.Discard(),
		Kinds:      []statemsg.Kind{statemsg.KindScan, statemsg.KindImage},
		CheckEvery: 50 * time.Millisecond, ResyncEvery: time.Hour,
	}))(t)}
	m.listeners = append(m.listeners, func(uid types.UID) { m.queued.Store(uid, true) })
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { m.ended <- m.Start(ctx) })
	t.Cleanup(func() { cancel(); running.Wait() })
	testenv.Eventually(t, func() error { return m.Ready(nil) })
	return m
}

func images(keys ...string) map[string]*statemsg.Image {
	set := map[string]*statemsg.Image{}
	for _, key := range keys {
		set[key] = &statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}}
	}
	return set
}

func (m *member) publish(t *testing.T, keys ...string) {
	t.Helper()
	testenv.Eventually(t, func() error { return m.PublishScan(t.Context(), uid, &statemsg.Scan{Name: "a"}, images(keys...), nil) })
}

func (m *member) sees(t *testing.T, keys ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		snapshot := m.Snapshot(uid)
		for _, key := range keys {
			if snapshot.Images[key] == nil {
				return fmt.Errorf("the view lacks %s", key)
			}
		}
		if !snapshot.Complete() || len(snapshot.Images) != len(keys) {
			return fmt.Errorf("the view is %+v, want exactly %v", snapshot, keys)
		}
		return nil
	})
}

func (m *member) awaitEmptyAndQueued(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if _, queued := m.queued.Load(uid); !queued || m.Ready(nil) != nil || m.Scan(uid) != nil {
			return errors.New("the loss has not been noticed")
		}
		return nil
	})
}

func (m *member) lastSequence(t *testing.T) uint64 {
	return testenv.Must(m.js.Stream(t.Context(), "TEST_STATE"))(t).CachedInfo().State.LastSeq
}

func TestOnlyDifferencesArePublished(t *testing.T) {
	server := startNATS(t)
	watcher, reader := join(t, server, "watcher"), join(t, server, "aggregator")
	watcher.publish(t, "a", "b")
	reader.sees(t, "a", "b")

	before := watcher.lastSequence(t)
	watcher.publish(t, "a", "b")
	if sent := watcher.lastSequence(t) - before; sent != 0 {
		t.Errorf("the same state cost %d messages", sent)
	}
	watcher.publish(t, "a", "c")
	reader.sees(t, "a", "c")
	if sent := watcher.lastSequence(t) - before; sent != 3 {
		t.Errorf("sent %d messages, want an image, a tombstone and the scan", sent)
	}
	join(t, server, "dispatcher").sees(t, "a", "c")
}

func TestAPartialViewIsNotComplete(t *testing.T) {
	watcher := join(t, startNATS(t), "watcher")
	watcher.publish(t, "a", "b")
	testenv.Check(t, replace(t.Context(), watcher.Bus, uid, statemsg.KindImage, images("a", "c")))
	if watcher.Snapshot(uid).Complete() {
		t.Error("images that the scan was not published with passed as complete")
	}
}

func TestALostStreamQueuesEveryScan(t *testing.T) {
	losses := map[string]func(*testing.T, *natsd.Server, *member) error{
		"the disk is wiped": func(_ *testing.T, server *natsd.Server, _ *member) error { return server.Wipe() },
		"the stream is deleted": func(t *testing.T, _ *natsd.Server, m *member) error {
			return m.js.DeleteStream(t.Context(), "TEST_STATE")
		},
		"the stream is purged": func(t *testing.T, _ *natsd.Server, m *member) error {
			return testenv.Must(m.js.Stream(t.Context(), "TEST_STATE"))(t).Purge(t.Context())
		},
	}
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			server := startNATS(t)
			watcher, reader := join(t, server, "watcher"), join(t, server, "aggregator")
			watcher.publish(t, "a", "b", "c")
			reader.sees(t, "a", "b", "c")
			watcher.queued.Clear()

			testenv.Check(t, lose(t, server, reader))
			watcher.awaitEmptyAndQueued(t)
			watcher.publish(t, "d")
			reader.sees(t, "d")
		})
	}
}

func TestAStreamThatMovesBackwardsIsReadAgain(t *testing.T) {
	server := startNATS(t)
	watcher, reader := join(t, server, "watcher"), join(t, server, "aggregator")
	watcher.publish(t, "old")
	server.Stop()
	backup := t.TempDir()
	testenv.Check(t, os.CopyFS(backup, os.DirFS(server.Dir)))
	testenv.Check(t, server.Resume())
	watcher.publish(t, "new")
	reader.sees(t, "new")

	server.Stop()
	server.Dir = backup
	testenv.Check(t, server.Resume())
	watcher.sees(t, "old")
	watcher.publish(t, "new")
	reader.sees(t, "new")
}

func TestADeposedLeaderIsIgnoredAndStops(t *testing.T) {
	server := startNATS(t)
	old, reader := join(t, server, "watcher"), join(t, server, "aggregator")
	old.publish(t, "old")
	leader := join(t, server, "watcher")
	leader.publish(t, "new")
	if err := <-old.ended; !errors.Is(err, ErrStaleLeader) {
		t.Errorf("the old leader ended with %v", err)
	}

	// A message that was on its way when its sender was deposed.
	late := nats.NewMsg(statemsg.Key{Kind: statemsg.KindImage, Scan: string(uid), ID: "late"}.Subject("test"))
	late.Header.Set(statemsg.EpochHeader, fmt.Sprint(old.epoch))
	late.Data = []byte(`{"key":"late","refs":["late"]}`)
	leader.queued.Clear()
	testenv.Must(reader.js.PublishMsg(t.Context(), late))(t)
	testenv.Eventually(t, func() error {
		if _, queued := leader.queued.Load(uid); !queued {
			return errors.New("the leader was not told to repair the stream")
		}
		return nil
	})
	leader.sees(t, "new")
	reader.sees(t, "new")
}

func TestPublishingWithoutNATSIsDeferred(t *testing.T) {
	server := startNATS(t)
	watcher := join(t, server, "watcher")
	server.Stop()
	testenv.Eventually(t, func() error {
		if err := watcher.PublishScan(t.Context(), uid, &statemsg.Scan{}, nil, nil); !errors.Is(err, ErrNotSynced) {
			return fmt.Errorf("got %w, want ErrNotLive", err)
		}
		return nil
	})
	testenv.Check(t, server.Resume())
	watcher.awaitEmptyAndQueued(t)
}

func TestOnlyAHeartbeatThatArrivesLiveConfirmsAScan(t *testing.T) {
	server := startNATS(t)
	watcher := join(t, server, "watcher")
	watcher.publish(t, "a")
	testenv.Check(t, watcher.PublishHeartbeat(t.Context(), statemsg.Heartbeat{Current: []string{string(uid)}}))
	late := join(t, server, "aggregator")
	if late.sees(t, "a"); !late.Snapshot(uid).ConfirmedAt.IsZero() || !late.LastHeartbeat().IsZero() {
		t.Fatal("a stored heartbeat, whose sender may be long gone, was believed")
	}
	for _, current := range []string{"another", string(uid)} {
		before := late.LastHeartbeat()
		testenv.Check(t, watcher.PublishHeartbeat(t.Context(), statemsg.Heartbeat{Current: []string{current}}))
		testenv.Eventually(t, func() error {
			if !late.LastHeartbeat().After(before) {
				return errors.New("it has not arrived")
			}
			return nil
		})
		if confirmed := !late.Snapshot(uid).ConfirmedAt.IsZero(); confirmed != (current == string(uid)) {
			t.Errorf("after a heartbeat for %s, confirmed is %t", current, confirmed)
		}
	}
}

func TestAFullStreamRefusesAMessageAndDropsNoOther(t *testing.T) {
	server := startNATS(t)
	watcher := join(t, server, "watcher")
	watcher.publish(t, "a")
	large := map[string]*statemsg.Image{}
	for _, key := range []string{"b", "c", "d"} {
		large[key] = &statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{strings.Repeat("x", 500<<10)}}}
	}
	if err := watcher.PublishScan(t.Context(), "other", &statemsg.Scan{}, large, nil); err == nil || !strings.Contains(err.Error(), "maximum bytes") {
		t.Errorf("got %v", err)
	}
	join(t, server, "reader").sees(t, "a")
}
