package announce

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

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

func TestAnAdvisoryIsFoundWhenItsExceptionExpires(t *testing.T) {
	exception := querytest.Exception("shop/accepted", log4shell.ID)
	exception.Spec.ExpiresAt = metav1.NewTime(querytest.Now.Add(time.Second))
	f := newFixture(t, exception)
	f.match("first", 2, log4shell)
	f.updateAfter(0)
	f.expectSubjects()
	f.expectGauges(map[string]float64{"vulnerabilities_excepted shop": 1, "vulnerabilities_known_exploited shop": 0})

	f.updateAfter(time.Second)
	f.expectSubjects(foundSubject)
	f.expectGauges(map[string]float64{"vulnerabilities_excepted shop": 0, "vulnerabilities_known_exploited shop": 1})
}

func TestTheAdvisoriesOfADeletedNamespaceAreResolved(t *testing.T) {
	f := newFixture(t)
	f.match("first", 2, log4shell)
	f.updateAfter(0)

	f.Catalog = querytest.Cluster{OtherNamespaces: []string{"other"}}.Catalog(t)
	f.Catalog.Clock = f.now
	f.restart(f.Options)
	f.updateAfter(0)
	f.updateAfter(gracePeriod)
	f.expectSubjects(foundSubject, resolvedSubject)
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
