package announce

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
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

func newFixture(t *testing.T) *fixture {
	owned := querytest.Running("shop", "cart")
	owned.Owner = "payments"
	images := []querytest.Image{{Ref: "reg.test/cart:1", Workloads: []stocktake.Workload{owned}}, {Ref: "reg.test/web:1"}}
	catalog := querytest.Cluster{Scans: []querytest.Scan{{Namespace: "shop", Images: images}}}.Catalog(t)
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

const (
	foundSubject    = "test.events.vulnerability.found.shop.CVE-2021-44228"
	resolvedSubject = "test.events.vulnerability.resolved.shop.CVE-2021-44228"
)

func TestANewDatabaseCausesOneEventAndTheNextResolvesIt(t *testing.T) {
	f := newFixture(t)
	old := &catalogapi.Advisory{ID: "CVE-1", Severity: catalogapi.SeverityLow}
	f.match("first", 2, old)
	f.updateAfter(0)
	f.restart(f.Options)
	f.match("second", 2, old, log4shell)
	f.updateAfter(0)
	f.restart(f.Options)
	f.updateAfter(time.Second)
	f.expectSubjects(foundSubject)

	_, events := f.stored()
	want := messages.VulnerabilityEvent{
		SpecVersion: "1.0", ID: events[0].ID, Source: "/stocktake/prod", Type: messages.VulnerabilityFound,
		Subject: "shop/CVE-2021-44228", Time: querytest.Now, DataContentType: "application/json",
		Data: messages.VulnerabilityData{
			Cluster: "prod", Namespace: "shop", Advisory: "CVE-2021-44228", Aliases: []string{log4shell.ID},
			Severity: "Critical", KnownExploited: true, EPSS: 0.9, URL: log4shell.URL, Fixable: true, Images: 2,
			Owners: []string{"payments"}, DatabaseBuilt: querytest.Now,
		},
	}
	if diff := cmp.Diff(want, events[0]); diff != "" {
		t.Errorf("the event (-want +got):\n%s", diff)
	}

	f.match("third", 2, old)
	f.updateAfter(0)
	f.expectSubjects(foundSubject)
	f.updateAfter(gracePeriod)
	f.expectSubjects(foundSubject, resolvedSubject)

	// NATS would drop this one if it had the ID of the first.
	f.match("fourth", 1, old, log4shell)
	f.updateAfter(0)
	f.expectSubjects(foundSubject, resolvedSubject, foundSubject)
}

func TestNothingIsResolvedWhileAnImageIsNotMatchedOrTheScanIsStale(t *testing.T) {
	f := newFixture(t)
	f.match("first", 1, log4shell)
	f.match("first", 1)
	f.updateAfter(0)

	f.match("second", 1)
	f.updateAfter(0)
	f.updateAfter(gracePeriod)
	f.expectSubjects(foundSubject)

	f.match("second", 1)
	f.updateAfter(querytest.LeaseDuration)
	f.updateAfter(gracePeriod)
	f.expectSubjects(foundSubject)
}

func TestEventsWaitForNATSAcrossARestart(t *testing.T) {
	f := newFixture(t)
	f.match("first", 2)
	f.updateAfter(0)
	f.server.Stop()
	f.match("second", 2, &catalogapi.Advisory{ID: "CVE-1"})
	f.updateAfter(0)
	f.match("third", 2, &catalogapi.Advisory{ID: "CVE-1"}, &catalogapi.Advisory{ID: "odd. name >"})
	f.updateAfter(messages.EventRetention)
	f.updateAfter(time.Minute)
	if f.outbox.flush(t.Context()) == nil {
		t.Fatal("an event was published without NATS")
	}
	f.expectGauges(map[string]float64{"vulnerability_events_delayed_seconds": 60})

	testenv.Check(t, f.server.Resume())
	f.restart(f.Options)
	f.expectSubjects("test.events.vulnerability.found.shop.ODD__NAME__")
}

func TestTheLoopsPublishOnceTheCredentialsAppear(t *testing.T) {
	f := newFixture(t)
	f.NATS.Credentials = natsconn.Credentials{User: "catalog", PasswordFile: filepath.Join(t.TempDir(), "password")}
	f.restart(f.Options)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = f.Start(ctx) })
	running.Go(func() { _ = f.outbox.Start(ctx) })
	defer running.Wait()
	defer cancel()

	f.match("first", 2, log4shell)
	testenv.Eventually(t, func() error {
		if f.outbox.delayedSince.Load() == nil {
			return fmt.Errorf("no attempt to publish %s has failed", log4shell.ID)
		}
		return nil
	})
	testenv.Check(t, os.WriteFile(f.NATS.Credentials.PasswordFile, []byte("password"), 0o600))
	testenv.Eventually(t, func() error {
		if subjects, _ := f.stored(); len(subjects) != 1 {
			return fmt.Errorf("the stream has %q, want one event", subjects)
		}
		return nil
	})
}

func TestMetricsCountNothingWithoutADatabase(t *testing.T) {
	f := newFixture(t)
	f.updateAfter(0)
	f.expectGauges(map[string]float64{"vulnerability_database missing": 1, "vulnerability_database current": 0})
	if _, ok := f.gauges()["vulnerabilities_known_exploited shop"]; ok {
		t.Error("there is a count of vulnerabilities")
	}
	f.Findings.Configure(findings.Options{Disabled: true})
	f.expectGauges(map[string]float64{"vulnerability_database missing": 0, "vulnerability_database off": 1})
}

func TestMetricsCountEachAdvisoryOnceAndHaveTheNamesThatTheChartReads(t *testing.T) {
	f := newFixture(t)
	f.match("first", 1, log4shell, &catalogapi.Advisory{ID: "CVE-2021-44228"}, &catalogapi.Advisory{ID: "CVE-1"})
	f.updateAfter(0)
	f.expectGauges(map[string]float64{
		"vulnerabilities Critical shop":        1,
		"vulnerabilities Unknown shop":         1,
		"vulnerabilities High shop":            0,
		"vulnerabilities_known_exploited shop": 1,
		"vulnerabilities_complete shop":        0,
		"vulnerability_database current":       1,
		"sboms_unmatched":                      1,
	})
	f.updateAfter(findings.DefaultMaxAge + time.Second)
	f.expectGauges(map[string]float64{"vulnerability_database stale": 1})

	exported := map[string]bool{}
	for key := range f.gauges() {
		exported["stocktake_"+strings.Fields(key)[0]] = true
	}
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		text := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "deploy/helm/stocktake/files", file)))(t)
		for _, name := range regexp.MustCompile(`stocktake_(vulnerabilit|sboms_)\w+`).FindAllString(string(text), -1) {
			if !exported[name] {
				t.Errorf("%s reads %s, which is not exported", file, name)
			}
		}
	}
}
