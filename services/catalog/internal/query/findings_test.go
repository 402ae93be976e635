package query_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

const log4Shell = "CVE-2021-44228"

var (
	log4j = querytest.Finding(querytest.Log4Shell, "log4j-core@2.14.1", "2.15.0")
	// java has Log4Shell.
	java = querytest.Image{
		Ref: "reg.test/java:1", Packages: []sbom.Package{log4j.Package}, Findings: []vuln.Finding{log4j},
	}

	askLog4Shell = catalogapi.FindingsQuery{Advisory: log4Shell}
)

func with(image querytest.Image, edit func(*querytest.Image)) querytest.Image {
	edit(&image)
	return image
}

func owned(namespace, name, owner string) stocktake.Workload {
	workload := querytest.Running(namespace, name)
	workload.Owner = owner
	return workload
}

// answer is the part of a FindingsResult that the tables compare.
type answer struct {
	Answer catalogapi.Answer
	// Missing and Notes hold the kinds of the reasons.
	Missing, Notes []string
	// Rows holds "PACKAGE NAMESPACE/NAME", followed by the exception if there is one.
	Rows     []string
	Excepted int
}

func yes(rows ...string) answer { return answer{Answer: catalogapi.Yes, Rows: rows} }

func notCertain(missing ...string) answer {
	return answer{Answer: catalogapi.NotCertain, Missing: missing}
}

var no = answer{Answer: catalogapi.No}

// briefOf also checks that WriteJSON agrees with encoding/json.
func briefOf(t *testing.T, result *query.FindingsAnswer) answer {
	t.Helper()
	var wantJSON, gotJSON any
	testenv.Check(t, json.Unmarshal(testenv.Must(json.Marshal(&result.FindingsResult))(t), &wantJSON))
	testenv.Check(t, json.Unmarshal(jsonOf(t, result), &gotJSON))
	assertEqual(t, wantJSON, gotJSON)

	got := answer{Answer: result.Answer, Excepted: result.Excepted}
	for _, reason := range result.Missing {
		got.Missing = append(got.Missing, reason.Kind)
	}
	for _, reason := range result.Notes {
		got.Notes = append(got.Notes, reason.Kind)
	}
	for row := range result.Rows() {
		text := fmt.Sprintf("%s %s/%s", row.Package, row.Namespace, strings.TrimPrefix(row.Workload, "Deployment/"))
		if row.Exception != nil {
			text += " " + row.Exception.ID
		}
		got.Rows = append(got.Rows, text)
	}
	return got
}

func jsonOf(t testing.TB, result *query.FindingsAnswer) []byte {
	t.Helper()
	var buffer bytes.Buffer
	w := bufio.NewWriter(&buffer)
	testenv.Check(t, result.WriteJSON(w))
	testenv.Check(t, w.Flush())
	return buffer.Bytes()
}

type findingsCase struct {
	name    string
	cluster cluster
	caller  querytest.Caller
	query   catalogapi.FindingsQuery
	want    answer
	wantErr query.ErrorKind
}

func (tc findingsCase) check(t *testing.T, view *query.View) {
	t.Helper()
	result, err := view.Vulns(t.Context(), tc.query)
	assertEqual(t, tc.wantErr, kindOf(t, err))
	if err == nil {
		assertEqual(t, tc.want, briefOf(t, result))
	}
}

func runFindingsCases(t *testing.T, cases []findingsCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) { tc.check(t, tc.cluster.View(t, tc.caller)) })
	}
}

func TestAnAdvisoryIsRuledOutOnlyByACompleteAndCurrentMatch(t *testing.T) {
	matcher := func(m querytest.Matcher) cluster { return cluster{Scans: scans{prod}, Matcher: m} }
	appWith := func(edit func(*querytest.Image)) cluster { return prodWith(with(app, edit)) }
	gap := func(kind catalogapi.MatchGapKind) cluster {
		return appWith(func(i *querytest.Image) { i.MatchGaps = []catalogapi.MatchGap{{Kind: kind, Message: "Why."}} })
	}
	noWithNote := func(kind string) answer { return answer{Answer: catalogapi.No, Notes: []string{kind}} }

	cases := []findingsCase{
		{name: "not affected", cluster: prodWith(app), want: no},
		{name: "affected", cluster: prodWith(app, java), want: yes("log4j-core prod/shop")},
		{name: "no database", cluster: matcher(querytest.Matcher{NoDatabase: true}), want: notCertain("NoDatabase")},
		{name: "stale", cluster: matcher(querytest.Matcher{Age: 6 * 24 * time.Hour}), want: notCertain("DatabaseStale")},
		{name: "a sample", cluster: matcher(querytest.Matcher{Sample: true}), want: notCertain("SampleDatabase")},
		{name: "a failed update", cluster: matcher(querytest.Matcher{Problem: "503"}), want: noWithNote("DatabaseProblem")},
		{name: "a matcher's error", cluster: gap(catalogapi.GapMatcherError), want: notCertain("MatcherError")},
		{name: "not covered", cluster: gap(catalogapi.GapDistroNotCovered), want: notCertain("DistroNotCovered")},
		{name: "end of life", cluster: gap(catalogapi.GapEndOfLife), want: notCertain("DistroEndOfLife")},
		{name: "an incomplete SBOM", cluster: gap(catalogapi.GapSBOMIncomplete), want: notCertain("SBOMIncomplete")},
		{name: "an imprecise SBOM", cluster: gap(catalogapi.GapSBOMImprecise), want: noWithNote("SBOMImprecise")},
		{name: "a later matcher's gap", cluster: gap("New"), want: notCertain("New")},
		{
			name:    "never matched",
			cluster: appWith(func(i *querytest.Image) { i.NotMatched = true }),
			want:    notCertain("ImageNotMatched"),
		},
		{
			name:    "found by an earlier database",
			cluster: prodWith(with(java, func(i *querytest.Image) { i.MatchedEarlier = true })),
			want: answer{
				Answer: catalogapi.Yes, Missing: []string{"ImageNotMatched"}, Rows: []string{"log4j-core prod/shop"},
			},
		},
		{
			name:    "no SBOM",
			cluster: appWith(func(i *querytest.Image) { i.NoSBOM = true }),
			want:    notCertain("ImageNotSearched"),
		},
		{
			name:    "an unreadable file",
			cluster: appWith(func(i *querytest.Image) { i.Unreadable = []sbom.Unreadable{{Path: "/app.jar"}} }),
			want:    notCertain("FileUnreadable"),
		},
		{
			name:    "an uncovered namespace",
			cluster: cluster{Scans: scans{prod}, OtherNamespaces: []string{"dev"}},
			want:    notCertain("NamespaceNotCovered"),
		},
		{
			name:    "one of an image's two SBOMs is not matched",
			cluster: cluster{Scans: scans{prod, {Namespace: "dev", Images: images{{Ref: app.Ref, NotMatched: true}}}}},
			want:    notCertain("ImageNotMatched"),
		},
		{
			name:    "both SBOMs have the finding",
			cluster: cluster{Scans: scans{{Namespace: "prod", Images: images{java}}, {Namespace: "dev", Images: images{java}}}},
			want:    yes("log4j-core dev/shop", "log4j-core prod/shop"),
		},
		{
			name:    "the image no longer runs",
			cluster: prodWith(app, with(java, func(i *querytest.Image) { i.LeftScope = time.Hour })),
			want:    no,
		},
	}
	for i := range cases {
		cases[i].query = askLog4Shell
	}
	runFindingsCases(t, cases)
}

func TestQuestionsSelectFindings(t *testing.T) {
	web := querytest.Image{
		Ref:       "reg.test/web:1",
		Packages:  app.Packages,
		Workloads: workloads{owned("dev", "site", "web"), owned("prod", "site", "web"), owned("prod", "admin", "ops")},
		Findings: []vuln.Finding{
			querytest.Finding(querytest.Unlikely, "high@1", "2"), querytest.Finding(querytest.Likely, "low@1"),
		},
	}
	broken := querytest.Image{Ref: "reg.test/broken:1", NoSBOM: true, Workloads: workloads{owned("qa", "new", "testers")}}
	idle := stocktake.WorkloadImage{Workload: owned("qa", "nightly", "night"), Image: "reg.test/batch:1"}
	view := cluster{OtherNamespaces: []string{"uncovered"}, Scans: scans{
		{Namespace: "prod", Images: images{web, usedBy(java, owned("prod", "shop", "payments"))}},
		{Namespace: "dev"},
		{Namespace: "qa", Images: images{broken}, Idle: []stocktake.WorkloadImage{idle}},
	}}.View(t, querytest.Caller{})

	type q = catalogapi.FindingsQuery
	shop := yes("log4j-core prod/shop")
	for _, tc := range []findingsCase{
		{name: "by urgency", query: q{Namespace: "prod"}, want: yes(
			"log4j-core prod/shop", "low prod/admin", "low prod/site", "high prod/admin", "high prod/site")},
		{name: "an ID in another case", query: q{Namespace: "prod", Advisory: "ghsa-JFH8-c2jp-5v3q"}, want: shop},
		{name: "a URL", query: q{Namespace: "prod", Advisory: "https://nvd.test/detail/cve-2021-44228"}, want: shop},
		{
			name:  "an unknown advisory",
			query: q{Namespace: "prod", Advisory: "CVE-1999-1"},
			want:  notCertain("AdvisoryUnknown"),
		},
		{name: "not an advisory", query: q{Advisory: "log4j"}, wantErr: query.Invalid},
		{name: "another namespace", query: q{Namespace: "dev", Advisory: log4Shell}, want: no},
		{name: "no such namespace", query: q{Namespace: "prdo"}, wantErr: query.Invalid},
		{name: "kev", query: q{Namespace: "prod", KnownExploited: true}, want: shop},
		{name: "fixable", query: q{Namespace: "dev", Fixable: true}, want: yes("high dev/site")},
		{name: "severity", query: q{Namespace: "dev", Severities: []catalogapi.Severity{"Low"}}, want: yes("low dev/site")},
		{
			name: "a workload", query: q{Namespace: "prod", Target: "deploy/admin", Fixable: true}, want: yes("high prod/admin"),
		},
		{
			name:  "a workload in any namespace",
			query: q{Target: "Deployment/site", Fixable: true, InScope: true},
			want: answer{
				Answer: catalogapi.Yes, Notes: []string{"NamespaceNotCovered"}, Rows: []string{"high dev/site", "high prod/site"},
			},
		},
		{name: "with its namespace", query: q{Target: "dev/Deployment/site", Fixable: true}, want: yes("high dev/site")},
		{name: "the same namespace twice", query: q{Namespace: "prod", Target: "prod/deploy/shop"}, want: shop},
		{name: "two namespaces", query: q{Namespace: "prod", Target: "dev/deploy/site"}, wantErr: query.Invalid},
		{name: "not in that namespace", query: q{Target: "dev/deploy/shop"}, wantErr: query.NotFound},
		{name: "an image has no other's gaps", query: q{Target: "java"}, want: shop},
		{name: "an owner's image", query: q{Target: "java", Owner: "payments"}, want: shop},
		{name: "an owner", query: q{Namespace: "prod", Owner: "Ops", Fixable: true}, want: yes("high prod/admin")},
		{name: "no such owner", query: q{Owner: "paymnets"}, wantErr: query.NotFound},
		{name: "another's workload", query: q{Target: "deploy/shop", Owner: "web"}, wantErr: query.NotFound},
		{name: "no such workload", query: q{Target: "sts/shop"}, wantErr: query.NotFound},
		{name: "an image elsewhere", query: q{Namespace: "dev", Target: "java"}, wantErr: query.NotFound},
		{name: "an owner without an SBOM", query: q{Namespace: "qa", Owner: "testers"}, want: notCertain("ImageNotSearched")},
		{name: "an idle owner", query: q{Namespace: "qa", Owner: "night"}, want: notCertain("WorkloadNotScanned")},
		{name: "an idle workload's image", query: q{Target: "batch:1"}, want: notCertain("WorkloadNotScanned")},
		{name: "a long target", query: q{Target: strings.Repeat("a", 2000)}, wantErr: query.Invalid},
	} {
		t.Run(tc.name, func(t *testing.T) { tc.check(t, view) })
	}
}

func TestAnImageWithUnlistedWorkloadsCouldBeAnyOwners(t *testing.T) {
	unlisted := with(java, func(i *querytest.Image) { i.Unlisted = 1 })
	runFindingsCases(t, []findingsCase{{
		cluster: prodWith(usedBy(app, owned("prod", "site", "web")), unlisted),
		query:   catalogapi.FindingsQuery{Target: "deploy/site", Owner: "web"},
		want:    notCertain("ImageNotSearched"),
	}})
}

func TestFindDoesNotRuleOutANameThatTheDatabaseKnowsAsAnAdvisory(t *testing.T) {
	catalog := prodWith(app).Catalog(t)
	store := catalog.Findings.(*findings.Store)
	testenv.Check(t, store.SetAdvisoryNames(t.Context(), "current", []string{"ACME-2030-7"}))
	view := testenv.Must(catalog.View(t.Context(), querytest.Caller{}))(t)

	for _, text := range []string{"ACME-2030-7", "absent, acme-2030-7"} {
		_, err := view.Find(t.Context(), catalogapi.Query{Package: text})
		assertEqual(t, query.Invalid, kindOf(t, err))
	}
	for text, want := range map[string]catalogapi.Answer{
		"ACME-2030-8": catalogapi.No, "lodash, ACME-2030-7": catalogapi.Yes,
	} {
		assertEqual(t, want, testenv.Must(view.Find(t.Context(), catalogapi.Query{Package: text}))(t).Answer)
	}
}

func TestAnImageWithoutATagMeansEveryTagAmongTheSelectedImages(t *testing.T) {
	named := func(image querytest.Image, ref, namespace, workload string) querytest.Image {
		image.Ref = ref
		return usedBy(image, querytest.Running(namespace, workload))
	}
	view := cluster{Scans: scans{
		{Namespace: "prod", Images: images{named(app, "nginx:latest", "prod", "new"), named(java, "nginx:1", "prod", "old")}},
		{Namespace: "dev", Images: images{named(java, "reg.test/nginx:1", "dev", "copy")}},
	}}.View(t, querytest.Caller{})

	type q = catalogapi.FindingsQuery
	old, mirrored := yes("log4j-core prod/old"), yes("log4j-core dev/copy")
	for _, tc := range []findingsCase{
		{name: "no tag", query: q{Target: "nginx", Namespace: "prod"}, want: old},
		{name: "another spelling", query: q{Target: "docker.io/nginx"}, want: old},
		{name: "any registry", query: q{Target: "nginx"}, want: yes("log4j-core prod/old", "log4j-core dev/copy")},
		{name: "a tag", query: q{Target: "nginx:latest"}, want: no},
		{name: "a closer match elsewhere", query: q{Target: "nginx:1", Namespace: "dev"}, want: mirrored},
	} {
		t.Run(tc.name, func(t *testing.T) { tc.check(t, view) })
	}
}

func TestAnImageMayBeNamedLikeAWorkloadWithItsNamespace(t *testing.T) {
	image := with(java, func(i *querytest.Image) { i.Ref = "reg.test/dev/deployment/api:1" })
	view := clusterWide(nil, usedBy(image, querytest.Running("prod", "shop"))).View(t, querytest.Caller{})
	for _, namespace := range []string{"", "prod"} {
		request := catalogapi.FindingsQuery{Namespace: namespace, Target: "dev/deployment/api"}
		findingsCase{query: request, want: yes("log4j-core prod/shop")}.check(t, view)
	}
}
