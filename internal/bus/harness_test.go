package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
)

const (
	scanUID     = types.UID("scan-1")
	stateStream = "TEST_STATE"
)

func startNATS(t *testing.T) *natsd.Server {
	server := testenv.Must(natsd.Start(t.TempDir()))(t)
	t.Cleanup(server.Stop)
	return server
}

// testBus is a started Bus.
type testBus struct {
	*Bus
	// queued is the set of the scan UIDs that the Bus has queued.
	queued sync.Map
	// stopped receives the result of Start.
	stopped chan error
}

func startBus(t *testing.T, server *natsd.Server, service string) *testBus {
	return startBusWithCredentials(t, server, service, natsconn.Credentials{})
}

func startBusWithCredentials(
	t *testing.T, server *natsd.Server, service string, credentials natsconn.Credentials,
) *testBus {
	opts := Options{
		URL:           server.URL(),
		Credentials:   credentials,
		Prefix:        "test",
		Service:       service,
		Kinds:         []statemsg.Kind{statemsg.KindScan, statemsg.KindImage},
		Replicas:      1,
		StateMaxBytes: 1 << 20,
		CheckEvery:    50 * time.Millisecond,
		ResyncEvery:   time.Hour,
		Log:           logr.Discard(),
	}
	b := &testBus{Bus: testenv.Must(New(opts))(t), stopped: make(chan error, 1)}
	b.listeners = append(b.listeners, func(uid types.UID) { b.queued.Store(uid, true) })

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.stopped <- b.Start(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	testenv.Eventually(t, func() error { return b.Ready(nil) })
	return b
}

func images(keys ...string) map[string]*statemsg.Image {
	byKey := map[string]*statemsg.Image{}
	for _, key := range keys {
		byKey[key] = &statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}}
	}
	return byKey
}

func (b *testBus) publishImages(t *testing.T, keys ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		return b.PublishScan(t.Context(), scanUID, &statemsg.Scan{Name: "a"}, images(keys...), nil)
	})
}

// awaitImages waits for a complete snapshot that has exactly these images.
func (b *testBus) awaitImages(t *testing.T, keys ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		snapshot := b.Snapshot(scanUID)
		for _, key := range keys {
			if snapshot.Images[key] == nil {
				return fmt.Errorf("the snapshot lacks %s", key)
			}
		}
		if !snapshot.Complete() || len(snapshot.Images) != len(keys) {
			return fmt.Errorf("the snapshot is %+v, want exactly %v", snapshot, keys)
		}
		return nil
	})
}

func (b *testBus) hasQueuedScan() bool {
	_, queued := b.queued.Load(scanUID)
	return queued
}

// awaitEmptyAndQueued waits until the Bus has synced with a stream that lacks the scan, and has queued the scan.
func (b *testBus) awaitEmptyAndQueued(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if !b.hasQueuedScan() || b.Ready(nil) != nil || b.Scan(scanUID) != nil {
			return errors.New("the Bus has not noticed that the scan is missing from the stream")
		}
		return nil
	})
}

func (b *testBus) stream(t *testing.T) jetstream.Stream {
	return testenv.Must(b.js.Stream(t.Context(), stateStream))(t)
}

func (b *testBus) lastSequence(t *testing.T) uint64 { return b.stream(t).CachedInfo().State.LastSeq }
