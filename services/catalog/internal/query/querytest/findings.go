package querytest

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
)

// ReleaseNamespace is where Stocktake is installed.
const ReleaseNamespace = "stocktake"

// These advisories are known to the database, whether an image has them or not.
var (
	Log4Shell = &catalogapi.Advisory{
		ID:             "GHSA-jfh8-c2jp-5v3q",
		Aliases:        []string{"CVE-2021-44228"},
		Severity:       catalogapi.SeverityCritical,
		EPSS:           0.94,
		KnownExploited: true,
		Risk:           100,
	}
	Likely   = &catalogapi.Advisory{ID: "CVE-2026-0001", Severity: catalogapi.SeverityLow, EPSS: 0.97, Risk: 30}
	Unlikely = &catalogapi.Advisory{ID: "CVE-2026-0002", Severity: catalogapi.SeverityHigh, EPSS: 0.01, Risk: 1}
)

// Matcher stands in for the matcher. By default it has matched every image against a current database.
type Matcher struct {
	NoDatabase bool
	Age        time.Duration
	Sample     bool
	NoKEV      bool
	Problem    string
}

// Finding returns a finding in an npm package, which is given as name@version.
func Finding(advisory *catalogapi.Advisory, coordinates string, fixedIn ...string) vuln.Finding {
	finding := vuln.Finding{Advisory: advisory, Package: Packages(coordinates)[0]}
	finding.Fix = catalogapi.Fix{State: catalogapi.FixNotYet}
	if len(fixedIn) > 0 {
		finding.Fix = catalogapi.Fix{State: catalogapi.FixAvailable, Versions: fixedIn}
	}
	return finding
}

// Exception returns an exception, given as namespace/name, that expires an hour after Now.
func Exception(id, advisory string) *stocktake.VulnerabilityException {
	namespace, name, _ := strings.Cut(id, "/")
	return &stocktake.VulnerabilityException{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: stocktake.VulnerabilityExceptionSpec{
			Advisory:  advisory,
			Status:    stocktake.VEXUnderInvestigation,
			ExpiresAt: metav1.NewTime(Now.Add(time.Hour)),
		},
	}
}

const databaseID = "current"

func (m Matcher) report(t testing.TB, store *findings.Store) {
	t.Helper()
	status := vuln.Status{Problem: m.Problem}
	if !m.NoDatabase {
		built := metav1.NewTime(Now.Add(-m.Age))
		status.Database = &catalogapi.VulnerabilityDatabase{ID: databaseID, Built: built, Sample: m.Sample, NoKEV: m.NoKEV}
		names := []string{Log4Shell.ID, Log4Shell.CommonName(), Likely.ID, Unlikely.ID}
		check(t, store.SetAdvisoryNames(t.Context(), databaseID, names))
	}
	check(t, store.SetStatus(t.Context(), status))
}

func (i Image) match(t testing.TB, checksum string, store *findings.Store) {
	t.Helper()
	if i.NotMatched {
		return
	}
	id := databaseID
	if i.MatchedEarlier {
		id = "earlier"
	}
	result := &vuln.Result{Findings: i.Findings, Gaps: i.MatchGaps, Layers: i.Layers}
	check(t, store.Put(t.Context(), id, map[string]*vuln.Result{checksum: result}))
}
