package query_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/osv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

type runs = []querytest.Run

const log4jRecord = `{"id": "TEST-1", "affected": [{"package": {"ecosystem": "npm", "name": "log4j-core"},
	"ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": "2.15.0"}]}]}]}`

var (
	lastMonth     = catalogapi.When{Since: "30d"}
	pastLog4Shell = catalogapi.FindingsQuery{Advisory: "CVE-2021-44228", When: lastMonth}
	exposed       = exposedImage("1")
	fixed         = querytest.Image{Ref: "app:fixed", Packages: querytest.Packages("log4j-core@2.15.0")}
)

func exposedImage(tag string) querytest.Image {
	return querytest.Image{
		Ref:      "app:" + tag,
		Packages: querytest.Packages("log4j-core@2.14.1"),
		Findings: []vuln.Finding{querytest.Finding(querytest.Log4Shell, "log4j-core@2.14.1", "2.15.0")},
	}
}

func prodRan(history ...querytest.Run) cluster {
	return cluster{Scans: scans{{Namespace: "prod"}}, OtherNamespaces: []string{"bank"}, History: history}
}

func periodText(p catalogapi.Period) string {
	text := fmt.Sprintf("%.4g-", querytest.Now.Sub(p.From).Hours())
	if !p.To.IsZero() {
		text += fmt.Sprintf("%.4g", querytest.Now.Sub(p.To).Hours())
	}
	return text + map[bool]string{true: " intermittent"}[p.Intermittent]
}

func windowsOf(answer *query.FindingsAnswer) (texts []string) {
	for _, w := range answer.Windows {
		texts = append(texts, fmt.Sprint(periodText(w.Period), " ", w.ImageCount, w.Containers, w.Owners))
	}
	return texts
}

func kindsOfMissing(verdict catalogapi.Verdict) (kinds []string) {
	for _, reason := range verdict.Missing {
		kinds = append(kinds, reason.Kind)
	}
	return kinds
}

func expectSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestWindowsOfExposure(t *testing.T) {
	const cronJob, halfAMinute = "prod/CronJob/report", 1.0 / 120
	for name, tc := range map[string]struct {
		history runs
		want    []string
	}{
		"a rollback is a second window": {
			runs{{Image: exposed, From: 9, To: 7}, {Image: fixed, From: 8, To: 5}, {Image: exposed, From: 6}},
			[]string{"9-7 1 [main] []", "6- 1 [main] []"},
		},
		"another affected image, or owner, continues it": {
			runs{{Image: exposed, From: 9, To: 7, Owner: "b"}, {Image: exposedImage("2"), From: 7, To: 5, Owner: "a"}},
			[]string{"9-5 2 [main] [b a]"},
		},
		"so does the pause of a rollout": {
			runs{{Image: exposed, From: 9, To: 7}, {Image: exposedImage("2"), From: 7 - halfAMinute, To: 5}},
			[]string{"9-5 2 [main] []"},
		},
		"scaling to zero ends it": {
			runs{{Image: exposed, From: 9, To: 7}, {Image: exposed, From: 6, To: 5}},
			[]string{"9-7 1 [main] []", "6-5 1 [main] []"},
		},
		"it is whole, though it starts before the question": {
			runs{
				{Image: exposed, From: 990, To: 980}, {Image: exposedImage("2"), From: 900, To: 800},
				{Image: exposedImage("3"), From: 800, To: 5},
			},
			[]string{"900-5 2 [main] []"},
		},
		"containers share one": {
			runs{{Image: exposed, From: 9, To: 7}, {Image: exposed, From: 8, To: 5, Container: "sidecar"}},
			[]string{"9-5 1 [main sidecar] []"},
		},
		"a CronJob's runs share one until a fixed image runs": {
			runs{
				{Image: exposed, From: 9, To: 8, Workload: cronJob}, {Image: exposed, From: 7, To: 6, Workload: cronJob},
				{Image: fixed, From: 5, To: 4, Workload: cronJob}, {Image: exposed, From: 3, To: 2, Workload: cronJob},
			},
			[]string{"9-6 intermittent 1 [main] []", "3-2 1 [main] []"},
		},
		"a second scan does not double it": {
			runs{{Image: exposed, From: 9, To: 7, Owner: "a"}, {Image: exposed, From: 8, To: 5, Owner: "a", ScanIn: "bank"}},
			[]string{"9-5 1 [main] [a]"},
		},
		"a scan whose SBOM lacks the package does not hide it": {
			runs{{Image: querytest.Image{Ref: exposed.Ref}, From: 9}, {Image: exposed, From: 9, ScanIn: "stocktake"}},
			[]string{"9- 1 [main] []"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			view := prodRan(tc.history...).View(t, querytest.Caller{})
			answer := testenv.Must(view.Affected(t.Context(), pastLog4Shell))(t)
			expectSame(t, "the windows", tc.want, windowsOf(answer))
			expectSame(t, "what is missing", nil, kindsOfMissing(answer.Verdict))

			record := testenv.Must(osv.Parse([]byte(log4jRecord)))(t)
			answer = testenv.Must(view.AffectedBy(t.Context(), record, catalogapi.FindingsQuery{When: lastMonth}))(t)
			expectSame(t, "the windows of an OSV record", tc.want, windowsOf(answer))
		})
	}
}

func TestThePastIsRuledOutOnlyIfAllOfItWasSearched(t *testing.T) {
	with := func(edit func(*querytest.Image)) runs {
		image := fixed
		edit(&image)
		return runs{{Image: image, From: 9, To: 7}, {Image: exposed, From: 900, To: 800}}
	}
	endOfLife := []catalogapi.MatchGap{{Kind: catalogapi.GapEndOfLife}}
	for name, tc := range map[string]struct {
		history runs
		when    catalogapi.When
		missing []string
	}{
		"all was":     {history: with(func(*querytest.Image) {})},
		"nothing ran": {history: runs{{Image: exposed, From: 900, To: 800}}},
		"no SBOM": {
			history: with(func(i *querytest.Image) { i.NoSBOM = true }), missing: []string{"ImageNotSearched"},
		},
		"no SBOM elsewhere": {history: with(func(i *querytest.Image) { i.NoSBOM = true }), when: catalogapi.When{At: "6h"}},
		"not matched": {
			history: with(func(i *querytest.Image) { i.NotMatched = true }), missing: []string{"ImageNotMatched"},
		},
		"only a tenant's SBOM of that digest": {
			history: append(with(func(i *querytest.Image) { i.NoSBOM = true }),
				querytest.Run{Image: fixed, From: 9, Workload: "bank/Pod/own"}),
			missing: []string{"ImageNotSearched"},
		},
		"end of life": {
			history: with(func(i *querytest.Image) { i.MatchGaps = endOfLife }), missing: []string{"DistroEndOfLife"},
		},
		"before the history": {
			history: runs{{Image: fixed, From: 9}}, when: catalogapi.When{Since: "90d"}, missing: []string{"BeforeHistory"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			request := pastLog4Shell
			if !tc.when.IsZero() {
				request.When = tc.when
			}
			answer := testenv.Must(prodRan(tc.history...).View(t, querytest.Caller{}).Affected(t.Context(), request))(t)
			expectSame(t, "what is missing", tc.missing, kindsOfMissing(answer.Verdict))
			expectSame(t, "whether the answer is no", tc.missing == nil, answer.Answer == catalogapi.No)
		})
	}
}

func TestACallerSeesOnlyTheHistoryOfItsOwnNamespaces(t *testing.T) {
	private := exposedImage("private")
	private.ByTag = true
	history := runs{
		{Image: exposed, From: 9, To: 7, ScanIn: "stocktake"},
		{Image: private, From: 9, To: 7, ScanIn: "stocktake", Workload: "prod/Pod/names-it"},
		{Image: exposedImage("earlier"), From: 99, To: 97, Workload: "prod/Deployment/earlier", InEarlierNamespace: true},
		{Image: exposedImage("theirs"), From: 9, Workload: "bank/Deployment/ledger", ScanIn: "stocktake"},
	}
	team := querytest.Caller{OnlyScansIn: []string{}, PodsIn: []string{"prod"}, CannotListNamespaces: true}
	for name, tc := range map[string]struct {
		caller        querytest.Caller
		namespace     string
		want, missing []string
	}{
		"an administrator": {want: []string{"Deployment/ledger", "Deployment/shop", "Pod/names-it", "Deployment/earlier"}},
		"an administrator, about one namespace": {
			namespace: "prod", want: []string{"Deployment/shop", "Pod/names-it"}, missing: []string{"EarlierNamespace"},
		},
		"a team": {
			caller: team, want: []string{"Deployment/shop"}, missing: []string{"ImageNotSearched", "NamespacesHidden"},
		},
		"a team, about another's": {caller: team, namespace: "bank", missing: []string{"NamespaceNotCovered"}},
		"a reader of the namespace's scan": {
			caller: tenant, namespace: "prod", want: []string{"Deployment/shop"}, missing: []string{"ImageNotSearched"},
		},
		"nobody": {caller: querytest.Caller{OnlyScansIn: []string{}}, missing: []string{"NamespacesUnknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			view := prodRan(history...).View(t, tc.caller)
			request := catalogapi.Query{Package: "log4j-core", Namespace: tc.namespace, When: lastMonth}
			found := testenv.Must(view.Find(t.Context(), request))(t)
			var got []string
			for row := range found.Rows() {
				got = append(got, row.Workload)
			}
			expectSame(t, "the workloads", tc.want, got)
			expectSame(t, "what is missing", tc.missing, kindsOfMissing(found.Verdict))
		})
	}

	history = append(history, querytest.Run{Image: exposedImage("pinned"), From: 9, ScanIn: "stocktake", OnlyNamed: true})
	view := prodRan(history...).View(t, team)
	// The fixture stores no files, so a download that is allowed fails later.
	_, err := view.DownloadByChecksum(t.Context(), history[0].Checksum(), io.Discard)
	if queryErr, ok := errors.AsType[*query.Error](err); !ok || queryErr.Kind != query.OutputFailed {
		t.Errorf("downloading the team's own SBOM gave %v", err)
	}
	for _, hidden := range history[1:] {
		_, downloadErr := view.DownloadByChecksum(t.Context(), hidden.Checksum(), io.Discard)
		_, lookupErr := view.PastImages(catalogapi.FindingsQuery{Target: querytest.Digest(hidden.Image.Ref)})
		if hidden.OnlyNamed {
			lookupErr = downloadErr // The team has written the digest itself.
		}
		for _, err := range []error{downloadErr, lookupErr} {
			if queryErr, ok := errors.AsType[*query.Error](err); !ok || queryErr.Kind != query.NotFound {
				t.Errorf("asking for %s gave %v", hidden.Image.Ref, err)
			}
		}
	}
}

func TestAScanThatNobodyHasAuthorizedShowsNoHistory(t *testing.T) {
	for name, scan := range map[string]querytest.Scan{
		"refused": {Edit: withReadyReason(kusari.ReasonRBACInsufficient)},
		"stale":   {HeartbeatAge: expired},
	} {
		for _, target := range []kusari.Target{{AllNamespaces: true}, {Namespaces: []string{"bank"}}} {
			c := prodRan(querytest.Run{Image: exposed, From: 9, Workload: "bank/Deployment/ledger", ScanIn: "prod"})
			scan.Namespace, scan.Target = "prod", &target
			c.Scans = scans{scan}
			request := pastLog4Shell
			request.InScope = true
			answer := testenv.Must(c.View(t, tenant).Affected(t.Context(), request))(t)
			if answer.Answer != catalogapi.NotCertain || len(answer.BlockedScans) != 1 {
				t.Errorf("%s, %+v: got %+v", name, target, answer.Verdict)
			}
		}
	}
}

func TestManyImagesAreJoinedButNotAcrossAnException(t *testing.T) {
	var history runs
	for i := range 2001 {
		from := 700 - float64(i)/4
		history = append(history, querytest.Run{Image: exposedImage(fmt.Sprint(i)), From: from, To: from - 0.25})
	}
	c := prodRan(history...)
	c.Exceptions = []*stocktake.VulnerabilityException{querytest.Exception("prod/last", "CVE-2021-44228")}
	c.Exceptions[0].Spec.Image = "app:2000"
	answer := testenv.Must(c.View(t, querytest.Caller{}).Affected(t.Context(), pastLog4Shell))(t)

	var got []string
	for row := range answer.Rows() {
		got = append(got, fmt.Sprint(row.Image, " ", periodText(*row.Period), " ", row.EarlierImages))
	}
	expectSame(t, "the rows", []string{"app:1999 700-200 1999"}, got)
	expectSame(t, "the windows", []string{"700-200 2000 [main] []"}, windowsOf(answer))
	if !answer.Joined || !strings.HasPrefix(answer.Summary, "Found in 2000 images. Searched 2001 of 2001") {
		t.Errorf("got %+v", answer.Verdict)
	}
}

func TestARolloutIsComparedWithTheImageThatItReplaced(t *testing.T) {
	givenUp := querytest.Image{Ref: "app:given-up", NoSBOM: true}
	view := prodRan(
		querytest.Run{Image: exposed, From: 20, To: 15, Owner: "a"},
		querytest.Run{Image: exposed, From: 15, To: 8, Owner: "b"},
		querytest.Run{Image: givenUp, From: 12, To: 11}, querytest.Run{Image: fixed, From: 9, To: 5},
		querytest.Run{Image: exposed, From: 5},
	).View(t, querytest.Caller{})

	var got []string
	answer := testenv.Must(view.History(t.Context(), catalogapi.FindingsQuery{Target: "deploy/shop"}))(t)
	for _, r := range answer.Rollouts {
		text := fmt.Sprint(r.Image.Name(), " ", periodText(r.Period), " ", r.Owners, " ", r.Rollback)
		if r.Packages != nil {
			text += fmt.Sprint(" ", r.Packages.Changes[0].To, " +", len(r.Findings.Added), " -", len(r.Findings.Removed))
		}
		got = append(got, text)
	}
	expectSame(t, "the rollouts", []string{
		"app:1 20-8 [a b] false", "app:given-up 12-11 [] false", "app:fixed 9-5 [] false [2.15.0] +0 -1",
		"app:1 5- [] true [2.14.1] +1 -0",
	}, got)
}

func TestAMistakenQuestionAboutThePastIsAnError(t *testing.T) {
	view := prodRan(querytest.Run{Image: exposed, From: 9, To: 7, Owner: "payments"}).View(t, querytest.Caller{})
	for want, request := range map[string]catalogapi.FindingsQuery{
		"has no workload or image": {Target: "deploy/shpo", When: lastMonth},
		"has had the owner":        {Owner: "paymnets", When: lastMonth},
		"there is no namespace":    {Namespace: "prdo", When: lastMonth},
		"only one namespace":       {Target: "prod/deploy/shop", Namespace: "bank", When: lastMonth},
		"in the future":            {When: catalogapi.When{At: "2030-01-01"}},
	} {
		if _, err := view.Vulns(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", request, err, want)
		}
	}
	if _, err := view.Fixes(catalogapi.FindingsQuery{When: lastMonth}); err == nil {
		t.Error("fixes has ignored the time")
	}
}

func TestAWindowSaysWhatIsNotCertain(t *testing.T) {
	byTag := exposedImage("tag")
	byTag.ByTag = true
	odd := querytest.Image{Ref: "app:odd", Packages: querytest.Packages("log4j-core@nightly")}
	view := prodRan(
		querytest.Run{Image: odd, From: 20, To: 19},
		querytest.Run{Image: odd, From: 15, To: 14}, querytest.Run{Image: exposed, From: 14, To: 13},
		querytest.Run{Image: byTag, From: 9, To: 8}, querytest.Run{Image: exposed, From: 8, To: 7},
	).View(t, querytest.Caller{})

	record := testenv.Must(osv.Parse([]byte(log4jRecord)))(t)
	answer := testenv.Must(view.AffectedBy(t.Context(), record, catalogapi.FindingsQuery{When: lastMonth}))(t)
	var got []string
	for _, w := range answer.Windows {
		got = append(got, fmt.Sprint(len(w.Packages), w.UncertainPackages, w.ScannedByTag.Equal(querytest.HoursAgo(9))))
	}
	expectSame(t, "the windows",
		[]string{"1 [log4j-core@nightly] false", "2 [log4j-core@nightly] false", "1 [] true"}, got)
}

func TestHistoryCountsOnlyTheRolloutsWithinItsTime(t *testing.T) {
	view := prodRan(
		querytest.Run{Image: exposed, From: 900, To: 50}, querytest.Run{Image: fixed, From: 50},
	).View(t, querytest.Caller{})
	for since, tc := range map[string]struct {
		count      int
		earlier    []bool
		start, end string
	}{
		"1d":  {0, []bool{true}, "Found no rollout from", "Also listed: 1 earlier rollout whose image was still in use."},
		"50h": {1, []bool{true, false}, "Found 1 rollout from", "still in use."},
		"40d": {2, []bool{false, false}, "Found 2 rollouts from", "UTC."},
	} {
		request := catalogapi.FindingsQuery{Target: "deploy/shop", When: catalogapi.When{Since: since}}
		answer := testenv.Must(view.History(t.Context(), request))(t)
		var earlier []bool
		for _, r := range answer.Rollouts {
			earlier = append(earlier, r.Earlier)
		}
		expectSame(t, "which are earlier", tc.earlier, earlier)
		expectSame(t, "the count", tc.count, answer.RolloutCount)
		if !strings.HasPrefix(answer.Summary, tc.start) || !strings.HasSuffix(answer.Summary, tc.end) {
			t.Errorf("%s: got %q", since, answer.Summary)
		}
	}
}

func TestPastImagesHasTheSBOMOfEachScan(t *testing.T) {
	history := runs{{Image: exposed, From: 9, To: 7}, {Image: exposed, From: 9, To: 7, ScanIn: "bank"}}
	prods, banks := "prod/scan "+history[0].Checksum(), "bank/scan "+history[1].Checksum()
	for name, tc := range map[string]struct {
		caller querytest.Caller
		want   []string
	}{
		"an administrator":                      {want: []string{banks, prods}},
		"a reader of a scan that covers a part": {caller: tenant, want: []string{prods}},
	} {
		c := prodRan(history...)
		c.Scans[0].Target = &kusari.Target{Namespaces: []string{"prod"}, Kinds: []string{"Deployment"}}
		answer := testenv.Must(c.View(t, tc.caller).PastImages(catalogapi.FindingsQuery{Target: "deploy/shop"}))(t)
		var got []string
		for _, image := range answer.Images {
			got = append(got, image.Scan+" "+image.SBOM.Checksum)
		}
		expectSame(t, "the SBOMs for "+name, tc.want, got)
	}
}

func TestPastImagesSaysWhatTheTargetIsEvenIfNothingRan(t *testing.T) {
	view := prodRan(querytest.Run{Image: exposed, From: 9, To: 7}).View(t, querytest.Caller{})
	for target, want := range map[string]catalogapi.TargetKind{
		"deploy/shop": catalogapi.TargetWorkload, "prod/deploy/shop": catalogapi.TargetWorkload,
		"library/app": catalogapi.TargetImage,
	} {
		answer := testenv.Must(view.PastImages(catalogapi.FindingsQuery{Target: target, When: catalogapi.When{At: "1h"}}))(t)
		expectSame(t, "the kind of "+target, want, answer.TargetKind)
	}
}
