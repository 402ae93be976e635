package bus

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
)

func TestOnlyDifferencesArePublished(t *testing.T) {
	server := startNATS(t)
	watcher := startBus(t, server, "watcher")
	reader := startBus(t, server, "aggregator")
	watcher.publishImages(t, "a", "b")
	reader.awaitImages(t, "a", "b")

	before := watcher.lastSequence(t)
	watcher.publishImages(t, "a", "b")
	if sent := watcher.lastSequence(t) - before; sent != 0 {
		t.Errorf("publishing the same state sent %d messages", sent)
	}

	watcher.publishImages(t, "a", "c")
	reader.awaitImages(t, "a", "c")
	if sent := watcher.lastSequence(t) - before; sent != 3 {
		t.Errorf("sent %d messages, want an image, a tombstone and the scan", sent)
	}
	startBus(t, server, "dispatcher").awaitImages(t, "a", "c")
}

func TestASnapshotWithOtherImagesIsNotComplete(t *testing.T) {
	watcher := startBus(t, startNATS(t), "watcher")
	watcher.publishImages(t, "a", "b")

	testenv.Check(t, replace(t.Context(), watcher.Bus, scanUID, statemsg.KindImage, images("a", "c")))
	if watcher.Snapshot(scanUID).Complete() {
		t.Error("the snapshot is complete, although the scan was published with other images")
	}
}

func TestALostStreamQueuesEveryScan(t *testing.T) {
	tests := []struct {
		name string
		lose func(*testing.T, *natsd.Server, *testBus) error
	}{
		{
			name: "the disk is wiped",
			lose: func(_ *testing.T, server *natsd.Server, _ *testBus) error { return server.Wipe() },
		},
		{
			name: "the stream is deleted",
			lose: func(t *testing.T, _ *natsd.Server, b *testBus) error {
				return b.js.DeleteStream(t.Context(), stateStream)
			},
		},
		{
			name: "the stream is purged",
			lose: func(t *testing.T, _ *natsd.Server, b *testBus) error { return b.stream(t).Purge(t.Context()) },
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			server := startNATS(t)
			watcher := startBus(t, server, "watcher")
			reader := startBus(t, server, "aggregator")
			watcher.publishImages(t, "a", "b", "c")
			reader.awaitImages(t, "a", "b", "c")
			watcher.queued.Clear()

			testenv.Check(t, tt.lose(t, server, reader))
			watcher.awaitEmptyAndQueued(t)
			watcher.publishImages(t, "d")
			reader.awaitImages(t, "d")
		})
	}
}

func TestARolledBackStreamIsReadAgain(t *testing.T) {
	server := startNATS(t)
	watcher := startBus(t, server, "watcher")
	reader := startBus(t, server, "aggregator")
	watcher.publishImages(t, "old")

	server.Stop()
	backup := t.TempDir()
	testenv.Check(t, os.CopyFS(backup, os.DirFS(server.Dir)))
	testenv.Check(t, server.Resume())
	watcher.publishImages(t, "new")
	reader.awaitImages(t, "new")

	server.Stop()
	server.Dir = backup
	testenv.Check(t, server.Resume())
	watcher.awaitImages(t, "old")
	watcher.publishImages(t, "new")
	reader.awaitImages(t, "new")
}

func TestAStaleLeaderIsIgnoredAndStops(t *testing.T) {
	server := startNATS(t)
	stale := startBus(t, server, "watcher")
	reader := startBus(t, server, "aggregator")
	stale.publishImages(t, "old")

	leader := startBus(t, server, "watcher")
	leader.publishImages(t, "new")
	if err := <-stale.stopped; !errors.Is(err, ErrStaleLeader) {
		t.Errorf("the stale leader stopped with %v, want ErrStaleLeader", err)
	}

	// This message was in flight when its sender lost the leadership.
	late := nats.NewMsg(statemsg.Key{Kind: statemsg.KindImage, Scan: string(scanUID), ID: "late"}.Subject("test"))
	late.Header.Set(statemsg.EpochHeader, fmt.Sprint(stale.epoch))
	late.Data = []byte(`{"key":"late","refs":["late"]}`)
	leader.queued.Clear()
	testenv.Must(reader.js.PublishMsg(t.Context(), late))(t)

	testenv.Eventually(t, func() error {
		if !leader.hasQueuedScan() {
			return errors.New("the leader has not queued the scan to repair the stream")
		}
		return nil
	})
	leader.awaitImages(t, "new")
	reader.awaitImages(t, "new")
}

func TestAScanThatCouldNotBePublishedIsQueuedWhenNATSReturns(t *testing.T) {
	server := startNATS(t)
	watcher := startBus(t, server, "watcher")

	server.Stop()
	testenv.Eventually(t, func() error {
		if err := watcher.PublishScan(t.Context(), scanUID, &statemsg.Scan{}, nil, nil); !errors.Is(err, ErrNotSynced) {
			return fmt.Errorf("got %w, want ErrNotSynced", err)
		}
		return nil
	})

	testenv.Check(t, server.Resume())
	watcher.awaitEmptyAndQueued(t)
}

func TestOnlyANewHeartbeatThatListsAScanConfirmsIt(t *testing.T) {
	server := startNATS(t)
	watcher := startBus(t, server, "watcher")
	watcher.publishImages(t, "a")
	testenv.Check(t, watcher.PublishHeartbeat(t.Context(), statemsg.Heartbeat{Current: []string{string(scanUID)}}))

	reader := startBus(t, server, "aggregator")
	reader.awaitImages(t, "a")
	if !reader.Snapshot(scanUID).ConfirmedAt.IsZero() || !reader.LastHeartbeat().IsZero() {
		t.Fatal("a replayed heartbeat was accepted, although its sender may have stopped long ago")
	}

	for _, listed := range []string{"another", string(scanUID)} {
		before := reader.LastHeartbeat()
		testenv.Check(t, watcher.PublishHeartbeat(t.Context(), statemsg.Heartbeat{Current: []string{listed}}))
		testenv.Eventually(t, func() error {
			if !reader.LastHeartbeat().After(before) {
				return errors.New("the heartbeat has not arrived")
			}
			return nil
		})

		confirmed := !reader.Snapshot(scanUID).ConfirmedAt.IsZero()
		if want := listed == string(scanUID); confirmed != want {
			t.Errorf("after a heartbeat for %s, confirmed is %t", listed, confirmed)
		}
	}
}

func TestAFullStreamRejectsANewMessageAndKeepsTheOthers(t *testing.T) {
	server := startNATS(t)
	watcher := startBus(t, server, "watcher")
	watcher.publishImages(t, "a")

	large := images("b", "c", "d")
	for _, image := range large {
		image.Refs = []string{strings.Repeat("x", 500<<10)}
	}
	err := watcher.PublishScan(t.Context(), "other", &statemsg.Scan{}, large, nil)
	if err == nil || !strings.Contains(err.Error(), "maximum bytes") {
		t.Errorf("got %v, want an error about the stream's maximum bytes", err)
	}
	startBus(t, server, "reader").awaitImages(t, "a")
}
