package announce

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

var log4shell = &catalogapi.Advisory{
	ID: "GHSA-jfh8-c2jp-5v3q", Aliases: []string{"CVE-2021-44228"}, Severity: catalogapi.SeverityCritical,
	EPSS: 0.9, KnownExploited: true, URL: "https://advisories.test/1",
}

// fixture is a catalog with two images in the namespace shop, and a NATS server.
type fixture struct {
	*announcer
	t      *testing.T
	now    *clocktesting.FakePassiveClock
	server *natsd.Server
}

func newFixture(t *testing.T, exceptions ...*stocktake.VulnerabilityException) *fixture {
	owned := querytest.Running("shop", "cart")
	owned.Owner = "payments"
	catalog := querytest.Cluster{
		Scans: []querytest.Scan{{Namespace: "shop", Images: []querytest.Image{
			{Ref: "reg.test/cart:1", NotMatched: true, Workloads: []stocktake.Workload{owned}},
			{Ref: "reg.test/web:1", NotMatched: true},
		}}},
		Matcher:    querytest.Matcher{NoDatabase: true},
		Exceptions: exceptions,
	}.Catalog(t)
	f := &fixture{t: t, now: clocktesting.NewFakePassiveClock(querytest.Now)}
	catalog.Clock = f.now

	f.server = testenv.Must(natsd.Start(t.TempDir()))(t)
	t.Cleanup(f.server.Stop)
	f.withJetStream(func(js jetstream.JetStream) {
		config := jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{messages.EventSubjects("test")}}
		testenv.Must(js.CreateStream(t.Context(), config))(t)
	})

	db := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))(t)
	t.Cleanup(func() { testenv.Check(t, db.Close()) })
	f.restart(Options{
		Catalog:  catalog,
		Findings: catalog.Findings.(*findings.Store),
		DB:       db,
		NATS:     natsconn.Options{URL: f.server.URL(), Prefix: "test"},
		Cluster:  "prod",
	})
	return f
}

func (f *fixture) restart(options Options) {
	f.announcer = newAnnouncer(options)
	f.t.Cleanup(f.outbox.publisher.Close)
}

func (f *fixture) withJetStream(use func(jetstream.JetStream)) {
	conn := testenv.Must(nats.Connect(f.server.URL()))(f.t)
	defer conn.Close()
	use(testenv.Must(jetstream.New(conn))(f.t))
}

// match switches to a database, and gives the advisories to as many of the images as are still to be matched.
func (f *fixture) match(databaseID string, images int, advisories ...*catalogapi.Advisory) {
	database := &catalogapi.VulnerabilityDatabase{ID: databaseID, Built: metav1.NewTime(querytest.Now)}
	testenv.Check(f.t, f.Findings.SetStatus(f.t.Context(), vuln.Status{Database: database}))
	result, results := &vuln.Result{}, map[string]*vuln.Result{}
	for _, advisory := range advisories {
		fix := catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"2"}}
		result.Findings = append(result.Findings, vuln.Finding{Advisory: advisory, Fix: fix})
	}
	for _, checksum := range f.Findings.Pending(databaseID, images) {
		results[checksum] = result
	}
	testenv.Check(f.t, f.Findings.Put(f.t.Context(), databaseID, results))
}

func (f *fixture) updateAfter(elapsed time.Duration) {
	f.now.SetTime(f.now.Now().Add(elapsed))
	testenv.Check(f.t, f.update(f.t.Context()))
}

// stored returns the subjects and the events in the stream.
func (f *fixture) stored() (subjects []string, events []messages.VulnerabilityEvent) {
	f.withJetStream(func(js jetstream.JetStream) {
		stream := testenv.Must(js.Stream(f.t.Context(), "EVENTS"))(f.t)
		for sequence := range stream.CachedInfo().State.LastSeq {
			message := testenv.Must(stream.GetMsg(f.t.Context(), sequence+1))(f.t)
			var event messages.VulnerabilityEvent
			testenv.Check(f.t, json.Unmarshal(message.Data, &event))
			subjects, events = append(subjects, message.Subject), append(events, event)
		}
	})
	return subjects, events
}

func (f *fixture) expectSubjects(want ...string) {
	f.t.Helper()
	testenv.Check(f.t, f.outbox.flush(f.t.Context()))
	if got, _ := f.stored(); !cmp.Equal(want, got) {
		f.t.Fatalf("the stream has %q, want %q", got, want)
	}
}

// gauges returns the value of each series, keyed by its name and its labels' values.
func (f *fixture) gauges() map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(f.metrics)
	values := map[string]float64{}
	for _, family := range testenv.Must(registry.Gather())(f.t) {
		for _, metric := range family.GetMetric() {
			key := strings.TrimPrefix(family.GetName(), "stocktake_")
			for _, label := range metric.GetLabel() {
				key += " " + label.GetValue()
			}
			values[key] = metric.GetGauge().GetValue()
		}
	}
	return values
}

func (f *fixture) expectGauges(want map[string]float64) {
	f.t.Helper()
	gauges := f.gauges()
	for key, value := range want {
		if got, ok := gauges[key]; !ok || got != value {
			f.t.Errorf("%s is %v (exported: %t), want %v", key, got, ok, value)
		}
	}
}
