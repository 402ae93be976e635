package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

var start = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

// fixture stands in for the informers. controller-runtime's fake client stands in for the API server.
type fixture struct {
	*Writer
	t     *testing.T
	clock *clocktesting.FakePassiveClock

	objects                []*informers.Object
	interrupted, apiIsDown bool
	oldestChange           time.Time
	lastRead               journal.Confirmation
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, clock: clocktesting.NewFakePassiveClock(start.Add(10 * time.Second))}
	api := interceptor.NewClient(fake.NewClientBuilder().Build(), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, k client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			return cmp.Or(f.outage(), c.Get(ctx, k, o))
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			if f.apiIsDown {
				return f.outage()
			}
			return c.Patch(ctx, o, p)
		},
	})
	f.Writer = &Writer{Recorder: NewRecorder(f), Client: api, Namespace: "stocktake", Clock: f.clock}
	return f
}

func (f *fixture) outage() error {
	if f.apiIsDown {
		return errors.New("the API server is down")
	}
	return nil
}

func (f *fixture) OldestChange() time.Time                   { return f.oldestChange }
func (f *fixture) MissedPodsSince(types.UID, time.Time) bool { return f.interrupted }
func (f *fixture) Namespaces() ([]*informers.Object, bool)   { return nil, false }

type cluster struct{ pods []*informers.Object }

func (cluster) Owner(string, informers.Owner) *informers.Object { return nil }

func (c cluster) Objects() []*informers.Object      { return c.pods }
func (cluster) OtherWorkloads() []*informers.Object { return nil }
func (cluster) ReadsPods() bool                     { return true }
func (cluster) Platform(string) string              { return "linux/amd64" }
func (cluster) Nodes() []*informers.Object          { return nil }
func (cluster) Namespace(string) *informers.Object  { return &informers.Object{} }

// pod belongs to one StatefulSet, and runs the image from one second to another. An end of zero means that it still
// does.
func pod(image, owner string, from, to int) *informers.Object {
	web := informers.Owner{Kind: "StatefulSet", Name: "web"}
	object := &informers.Object{Kind: "Pod", Owner: web, DeclaredOwner: owner}
	object.CreationTimestamp = metav1.NewTime(start)
	imageID := "app@sha256:" + strings.Repeat(image, 64)
	startedAt := start.Add(time.Duration(from) * time.Second)
	object.Containers = []informers.Container{{Name: "main", Image: "app", ImageID: imageID, StartedAt: startedAt}}
	if to > 0 {
		object.EndedAt = start.Add(time.Duration(to) * time.Second)
	}
	return object
}

// tick observes the pods, flushes, and moves the clock on by a second.
func (f *fixture) tick(pods ...*informers.Object) {
	f.objects = pods
	now := f.clock.Now()
	target := scanspec.Target{Selector: labels.Everything()}
	resolved := scope.Resolve(scope.Settings{}, target, cluster{pods: pods}, start, now)
	f.Recorder.Observe(Observation{Scan: journal.Scan{UID: "scan"}, Level: journal.Full, Scope: &resolved}, now)
	if err := f.Flush(f.t.Context()); (err != nil) != f.apiIsDown {
		f.t.Fatalf("flushing gave %v", err)
	}
	f.clock.SetTime(now.Add(time.Second))
}

func (f *fixture) idle(seconds int) {
	for range seconds {
		f.tick(f.objects...)
	}
}

func describe(span journal.Span) (text string) {
	if !span.From.IsZero() {
		text += fmt.Sprint(" from ", span.From.Sub(start).Seconds())
	}
	if !span.To.IsZero() {
		text += fmt.Sprint(" to ", span.To.Sub(start).Seconds())
	}
	return text
}

// expect compares the changes that the journal has gained since the last call, in any order.
func (f *fixture) expect(want ...string) {
	f.t.Helper()
	var segments corev1.ConfigMapList
	testenv.Check(f.t, f.Client.List(f.t.Context(), &segments))
	var got []string
	before := f.lastRead
	for _, segment := range segments.Items {
		for _, data := range segment.BinaryData {
			var batch journal.Batch
			testenv.Check(f.t, journal.Decode(data, &batch))
			if batch.Session > before.Session || (batch.Session == before.Session && batch.Sequence > before.Sequence) {
				got = append(got, describeBatch(&batch)...)
			}
		}
	}
	f.lastRead = f.latest
	slices.Sort(got)
	slices.Sort(want)
	if diff := gocmp.Diff(want, got); diff != "" {
		f.t.Errorf("changes (-want +got):\n%s", diff)
	}
}

func describeBatch(batch *journal.Batch) (changes []string) {
	for _, run := range batch.Runs {
		text := strings.TrimSpace(run.Image.Digest[7:8]+" "+run.Owner) + describe(run.Span)
		if run.EndUnknown {
			text += " or later"
		}
		changes = append(changes, text)
	}
	for _, coverage := range batch.Coverage {
		changes = append(changes, string(coverage.Level)+describe(coverage.Span))
	}
	return changes
}

func TestEachChangeIsWrittenOnceWithItsOwnTime(t *testing.T) {
	f := newFixture(t)
	f.tick(pod("a", "shop", 1, 0))
	f.expect("Watching from 10", "Full from 10", "a shop from 1")

	f.tick(pod("a", "shop", 1, 0), pod("a", "shop", 10, 0), pod("a", "shop", 2, 10))
	f.idle(5)
	f.expect()

	rolled := []*informers.Object{pod("a", "shop", 1, 16), pod("b", "shop", 15, 0), pod("c", "shop", 14, 16)}
	f.tick(rolled...)
	f.idle(1)
	f.expect("a to 16", "b shop from 15", "c shop from 14 to 16")

	f.tick(pod("b", "payments", 15, 0))
	f.expect("b to 19", "b payments from 19")

	// The pod has not ended, but has left the scope.
	f.tick()
	f.expect("b to 20 or later")
}

func TestTimeThatWasNotSeenIsAGap(t *testing.T) {
	f := newFixture(t)
	f.tick(pod("a", "", 1, 0))
	f.expect("Watching from 10", "Full from 10", "a from 1")

	f.interrupted = true
	f.idle(2)
	f.interrupted = false
	f.idle(1)
	f.expect("Full to 10", "Blocked from 10", "Blocked to 13", "Full from 13")

	f.apiIsDown = true
	f.tick(pod("a", "", 1, 14))
	f.idle(7)
	f.apiIsDown = false
	f.idle(2)
	f.expect("a to 14", "Watching to 13")
	f.idle(4) // Until then, the informers may report as new what happened during the outage.
	f.expect("Watching from 27")

	f.oldestChange = f.clock.Now()
	f.idle(32)
	f.expect("Watching to 28")
	if !f.latest.Through.Equal(f.oldestChange) {
		t.Errorf("the journal is confirmed until %s, beyond a change that has not been processed", f.latest.Through)
	}
}

func TestASessionStartsAgainWhenTheCatalogAsks(t *testing.T) {
	f := newFixture(t)
	f.tick(pod("a", "", 1, 0), pod("b", "", 1, 2))
	f.expect("Watching from 10", "Full from 10", "a from 1", "b from 1 to 2")

	lease := journal.NewLease(f.Namespace, f.latest)
	lease.Annotations[journal.RestartAnnotation] = fmt.Sprint(f.latest.Session)
	testenv.Check(t, f.Client.Patch(t.Context(), lease, client.Merge))
	f.idle(6)
	f.expect("Watching from 13", "Full from 10", "a from 1", "b from 1 to 2")
}

func TestAFullConfigMapIsFollowedByTheNext(t *testing.T) {
	f := newFixture(t)
	full := &corev1.ConfigMap{BinaryData: map[string][]byte{"0.0": make([]byte, journal.MaxSegmentSize)}}
	full.Namespace, full.Name = f.Namespace, journal.SegmentName(0)
	testenv.Check(t, f.Client.Create(t.Context(), full))
	f.tick(pod("a", "", 1, 0))

	var next corev1.ConfigMap
	key := client.ObjectKey{Namespace: f.Namespace, Name: journal.SegmentName(1)}
	testenv.Check(t, f.Client.Get(t.Context(), key, &next))
	if len(next.BinaryData) != int(f.latest.Sequence) {
		t.Errorf("the next ConfigMap has %d of %d batches", len(next.BinaryData), f.latest.Sequence)
	}
}

func TestAScanThatWasNeverAuthorizedCoversNothing(t *testing.T) {
	f := newFixture(t)
	f.Recorder.Observe(Observation{Scan: journal.Scan{UID: "refused"}, Level: journal.Blocked}, f.clock.Now())
	f.tick()
	f.expect("Watching from 10", "Full from 10")
}

func TestABacklogIsWrittenLessOftenAndConfirmedOnlyThen(t *testing.T) {
	f := newFixture(t)
	unread := &corev1.ConfigMap{BinaryData: map[string][]byte{"0.0": journal.Encode(&journal.Batch{})}}
	unread.Namespace, unread.Name = f.Namespace, journal.SegmentName(0)
	unread.BinaryData[strings.Repeat("0", backlogSize)] = unread.BinaryData["0.0"]
	testenv.Check(t, f.Client.Create(t.Context(), unread))
	f.tick()
	first := f.latest

	f.tick(pod("a", "", 1, 0))
	f.idle(6)
	if f.written != first {
		t.Errorf("the Lease confirms %+v, which has not been written", f.written)
	}
	f.idle(1)
	f.expect("Watching from 10", "Full from 10", "a from 1")
}
