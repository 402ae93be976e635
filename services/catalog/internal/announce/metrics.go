package announce

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

// namespaceLabel is not "namespace", which Prometheus sets to the catalog's.
const namespaceLabel = "workload_namespace"

func newDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("stocktake_"+name, help, labels, nil)
}

var (
	openDesc = newDesc("vulnerabilities",
		"Advisories with a finding that no exception covers.", namespaceLabel, "severity")
	exploitedDesc = newDesc("vulnerabilities_known_exploited",
		"Known exploited advisories with a finding that no exception covers.", namespaceLabel)
	exceptedDesc = newDesc("vulnerabilities_excepted", "Advisories whose findings are all excepted.", namespaceLabel)
	completeDesc = newDesc("vulnerabilities_complete",
		"1 while every image in the namespace has been scanned and matched.", namespaceLabel)

	stateDesc = newDesc("vulnerability_database", "1 for the state of the vulnerability database.", "state")
	builtDesc = newDesc("vulnerability_database_built_timestamp_seconds", "When the vulnerability database was built.")

	unmatchedDesc = newDesc("sboms_unmatched", "SBOMs that have no complete result for the vulnerability database.")
	delayDesc     = newDesc("vulnerability_events_delayed_seconds",
		"The age of the oldest vulnerability event that NATS has not accepted.")
)

// severities is indexed by rank.
var severities = [...]catalogapi.Severity{
	catalogapi.SeverityUnknown, catalogapi.SeverityNegligible, catalogapi.SeverityLow,
	catalogapi.SeverityMedium, catalogapi.SeverityHigh, catalogapi.SeverityCritical,
}

// count counts the advisories in a namespace.
type count struct {
	open                [len(severities)]int
	exploited, excepted int
	complete            bool
}

func countOf(namespace query.NamespaceExposures) *count {
	c := &count{complete: namespace.Complete && !namespace.PartlyCovered}
	for _, e := range namespace.Exposures {
		if e.Excepted {
			c.excepted++
			continue
		}
		c.open[e.Severity.Rank()]++
		if e.KnownExploited {
			c.exploited++
		}
	}
	return c
}

type collector struct {
	findings *findings.Store
	outbox   *outbox
	clock    clock.PassiveClock
	// counts is keyed by namespace. It is nil before the first pass, because zero would say that nothing is affected.
	counts atomic.Pointer[map[string]*count]
}

// Describe implements prometheus.Collector.
func (c *collector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		openDesc, exploitedDesc, exceptedDesc, completeDesc, stateDesc, builtDesc, unmatchedDesc, delayDesc,
	} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	snapshot := c.findings.Snapshot()
	matching := snapshot.Matching(c.clock.Now())
	current := stateOf(matching, snapshot.IsDisabled())
	for _, state := range []string{"off", "missing", "sample", "stale", "current"} {
		gauge(stateDesc, oneIf(state == current), state)
	}
	gauge(delayDesc, c.outbox.delay().Seconds())
	if matching.Database == nil {
		return
	}
	gauge(builtDesc, float64(matching.Database.Built.Unix()))
	gauge(unmatchedDesc, float64(c.findings.CountUnmatched(matching.Database.ID)))

	counts := c.counts.Load()
	if counts == nil {
		return
	}
	for namespace, count := range *counts {
		gauge(completeDesc, oneIf(count.complete), namespace)
		gauge(exploitedDesc, float64(count.exploited), namespace)
		gauge(exceptedDesc, float64(count.excepted), namespace)
		for rank, severity := range severities {
			gauge(openDesc, float64(count.open[rank]), namespace, string(severity))
		}
	}
}

func stateOf(matching catalogapi.Matching, isDisabled bool) string {
	switch {
	case isDisabled:
		return "off"
	case matching.Database == nil:
		return "missing"
	case matching.Database.Sample:
		return "sample"
	case matching.Stale:
		return "stale"
	}
	return "current"
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
