package catalogapi

import (
	"net/url"
	"reflect"
	"testing"
)

func TestEveryFieldOfAFindingsQuerySurvivesAURL(t *testing.T) {
	want := FindingsQuery{
		Advisory: "CVE-2021-44228", Target: "deploy/shop", Namespace: "prod", Platform: "linux/arm64", Owner: "a, b & c",
		Severities: []Severity{SeverityHigh, SeverityUnknown},
		Fixable:    true, KnownExploited: true, Excepted: true, InScope: true,
		When: When{At: "2026-03-03T14:30:00+01:00", Since: "30d", Until: "1d"},
	}
	for field, value := range reflect.ValueOf(want).Fields() {
		if value.IsZero() {
			t.Fatalf("set %s in this test", field.Name)
		}
	}
	if got, err := ParseFindingsQuery(want.Values()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestAFindingsQueryThatCouldMeanSomethingElseIsRefused(t *testing.T) {
	for _, values := range []url.Values{
		{"advisory": {"CVE-2021-44228", "CVE-2021-45046"}}, {"kev": {"yes"}}, {"severity": {"high,severe"}}, {"cve": {"1"}},
	} {
		if query, err := ParseFindingsQuery(values); err == nil {
			t.Errorf("%v is read as %+v", values, query)
		}
	}
}

func TestCommonNameIsTheOnlyCVE(t *testing.T) {
	for want, advisory := range map[string]Advisory{
		"CVE-1":  {ID: "GHSA-1", Aliases: []string{"CVE-1", "GO-1"}},
		"CVE-2":  {ID: "CVE-2", Aliases: []string{"CVE-1"}},
		"ELSA-1": {ID: "ELSA-1", Aliases: []string{"CVE-1", "CVE-2"}},
		"GHSA-1": {ID: "GHSA-1"},
	} {
		if got := advisory.CommonName(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
