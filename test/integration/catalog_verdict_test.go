package integration

import (
	"errors"
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

// allNamespaces is the namespace of a search without -n.
const allNamespaces = ""

// awaitVerdict waits until a search for a package gives the answer and satisfies the matchers. It then checks that
// the table, the plugin's CSV, the API's CSV and the web page all agree with the JSON output.
func (c catalogCluster) awaitVerdict(
	t *testing.T, name, namespace string, answer catalogapi.Answer, matchers ...has.FindMatcher,
) {
	t.Helper()
	args := name
	if namespace != allNamespaces {
		args += " -n " + namespace
	}
	query := "?package=" + name + "&namespace=" + namespace

	// A message can change between two requests, so the comparison is retried. The answer must not change.
	testenv.Eventually(t, func() error {
		verdict := c.plugin.AwaitFind(t, args, answer, matchers...).Verdict
		want := []string{verdict.Summary}
		for _, reason := range slices.Concat(verdict.Missing, verdict.Notes) {
			want = append(want, reason.Message)
		}

		stdout, stderr, code := c.plugin.Run(t, strings.Fields("find "+args)...)
		expectEqual(t, "the exit code with a table", harness.FindExitCode(answer), code)
		pluginCSV, _, _ := c.plugin.Run(t, strings.Fields("find -o csv "+args)...)
		return errors.Join(
			checkContains("the table", stdout+stderr, want),
			checkCSVVerdict(t, pluginCSV, answer, want),
			checkCSVVerdict(t, c.fetch(t, "/api/v1/find.csv"+query), answer, want),
			checkContains("the page", html.UnescapeString(c.fetch(t, "/find"+query)), asOnThePage(want)),
		)
	})
}

// asOnThePage makes "Not certain" a headline, and drops the advice about a flag, for which the page has a link.
func asOnThePage(messages []string) (shown []string) {
	replacer := strings.NewReplacer(
		"Not certain. ", "<strong>Not certain</strong> ",
		" To ask only about what the scans cover, use --in-scope.", "",
	)
	for _, message := range messages {
		shown = append(shown, replacer.Replace(message))
	}
	return shown
}

func checkContains(what, text string, parts []string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%s lacks %q: %s", what, part, text)
		}
	}
	return nil
}

// checkCSVVerdict checks the CSV of a search with no match, which has one row for the summary and one for each reason.
func checkCSVVerdict(t *testing.T, text string, answer catalogapi.Answer, wantDetails []string) error {
	t.Helper()
	var details []string
	for i, row := range testenv.Must(parseCSV(text))(t) {
		expectEqual(t, "the verdict in the CSV", string(answer), row["verdict"])
		expectEqual(t, "whether a CSV row is the verdict row", i == 0, row["row"] == "verdict")
		details = append(details, row["detail"])
	}
	if !slices.Equal(details, wantDetails) {
		return fmt.Errorf("the CSV has the details %q, want %q", details, wantDetails)
	}
	return nil
}

// outage is a way to take one component down.
type outage struct {
	component string
	stop      func()
	restart   func() error
	// wantInStatus is what the scan's Ready condition must name. It is empty if nothing can write the status.
	wantInStatus string
}

func TestNothingIsCertainWhileAServiceIsStopped(t *testing.T) {
	t.Parallel()
	cluster := newCatalogCluster(t, sbomsByRef{
		"reg.test/app:1":        cycloneDX("old@1"),
		"reg.test/watcher:1":    cycloneDX("during-watcher@1"),
		"reg.test/nats:1":       cycloneDX("during-nats@1"),
		"reg.test/aggregator:1": cycloneDX("during-aggregator@1"),
	}, "--set=aggregator.extraArgs={--stale-after=10s}")
	namespace, scan := cluster.scanImages(t, "reg.test/app:1")

	watcher := cluster.Services["watcher"]
	aggregator := cluster.Services["aggregator"]
	for _, o := range []outage{
		{component: "watcher", stop: watcher.Kill, restart: watcher.Start, wantInStatus: "watcher"},
		{component: "nats", stop: cluster.NATS.Stop, restart: cluster.NATS.Resume, wantInStatus: "NATS"},
		{component: "aggregator", stop: aggregator.Kill, restart: aggregator.Start},
	} {
		cluster.checkOutage(t, scan, o)
	}
	cluster.ExpectCreated(t, scan, 4)

	// The scan is also stale if the aggregator runs but may not write its status.
	cluster.revoke(t, "aggregator", "namespacescans/status")
	cluster.runWorkload(t, namespace, "late", "reg.test/late:1")
	cluster.plugin.AwaitStatus(t, "-n "+namespace, harness.ExitNotCertain,
		has.ScanReason(kusari.ReasonStale, "cannot keep"))
}

// checkOutage starts a workload while a component is down. No command may claim that its package is absent.
func (c catalogCluster) checkOutage(t *testing.T, scan *kusari.NamespaceScan, o outage) {
	inNamespace := " -n " + scan.Namespace
	newPackage := "during-" + o.component
	c.plugin.AwaitStatus(t, "--fail-under 100"+inNamespace, harness.ExitOK, has.ScanReason(kusari.ReasonScanCompleted))
	c.plugin.AwaitFind(t, newPackage+inNamespace, catalogapi.No)

	o.stop()
	c.runWorkload(t, scan.Namespace, o.component, "reg.test/"+o.component+":1")
	c.awaitVerdict(t, newPackage, scan.Namespace, catalogapi.NotCertain,
		has.ScanProblem(kusari.ReasonStale), has.Missing("Scan", kusari.ReasonStale))
	c.plugin.AwaitStatus(t, "--watch --fail-under 100"+inNamespace, harness.ExitNo, has.ScanReason(kusari.ReasonStale))
	c.plugin.AwaitStatus(t, inNamespace, harness.ExitNotCertain, has.ScanReason(kusari.ReasonStale))
	c.plugin.AwaitDoctor(t, "", harness.ExitNo, has.Check(harness.DoctorFailed, "scan "+scanID(scan), kusari.ReasonStale))
	if o.wantInStatus != "" {
		c.AwaitMessage(t, scan, kusari.ReasonStale, o.wantInStatus)
		ready := scan.Status.Ready()
		if ready.Status != metav1.ConditionFalse || !scan.Status.LastReconciledAt.Before(ready.LastTransitionTime) {
			t.Errorf("without the %s, want Ready to turn False after lastReconciledAt; got %+v", o.component, scan.Status)
		}
	}

	testenv.Check(t, o.restart())
	c.plugin.AwaitFind(t, newPackage+inNamespace, catalogapi.Yes, has.No(has.ScanProblem(kusari.ReasonStale)))
}

// withUnreadableFile returns an SBOM in which the scanner reports one unreadable file, given as JSON.
func withUnreadableFile(file string) string {
	metadata := fmt.Sprintf(`{"metadata":{"properties":[{"name":"stocktake:unreadable","value":%q}]},`, file)
	return strings.Replace(cycloneDX("some@1"), "{", metadata, 1)
}

func TestTheAnswerNoNeedsEveryNamespaceAndEveryPackageDatabase(t *testing.T) {
	t.Parallel()
	const brokenJAR, rpmDatabase = "/lib/broken-1.0.jar", "/var/lib/rpm/rpmdb.sqlite"
	cluster := newCatalogCluster(t, sbomsByRef{
		"reg.test/jar:1":   withUnreadableFile(`{"path":"` + brokenJAR + `","reason":"not a zip file"}`),
		"reg.test/db:1":    withUnreadableFile(`{"path":"` + rpmDatabase + `","reason":"malformed","database":true}`),
		"reg.test/empty:1": cycloneDX(),
	})
	plugin := cluster.plugin
	namespace, scan := cluster.scanImages(t, "reg.test/jar:1", "reg.test/empty:1")

	// An unreadable file rules out a "no" only if its name resembles the package's.
	cluster.awaitVerdict(t, "absent", namespace, catalogapi.No,
		has.Note("FileUnreadable", brokenJAR), has.Note("NoPackages", "reg.test/empty:1"))
	cluster.awaitVerdict(t, "broken", namespace, catalogapi.NotCertain, has.Missing("FileUnreadable", brokenJAR))

	// A namespace that is not fully covered rules it out, except with --in-scope.
	cluster.awaitVerdict(t, "absent", allNamespaces, catalogapi.NotCertain, has.Missing("NamespaceNotCovered", "default"))
	plugin.AwaitFind(t, "absent --in-scope", catalogapi.No, has.Searched(2, 2), has.Note("NamespaceNotCovered"))
	cluster.Edit(t, scan, func() {
		scan.Spec.Target.ExcludeImages = []string{"busybox"}
		scan.Spec.Target.Namespaces = []string{namespace, "dmeo"}
	})
	cluster.awaitVerdict(t, "absent", namespace, catalogapi.NotCertain, has.Missing("NamespacePartlyCovered", namespace))
	plugin.AwaitFind(t, "absent --in-scope -n "+namespace, catalogapi.No)
	plugin.AwaitStatus(t, "-n "+namespace, harness.ExitOK, has.ScanWarning(kusari.WarningNamespaceNotFound, "dmeo"))
	plugin.AwaitDoctor(t, "", harness.ExitNo,
		has.Check(harness.DoctorWarning, "scan "+scanID(scan), "dmeo"),
		has.No(has.Check(harness.DoctorOK, "scan "+scanID(scan))),
	)

	// The chart's workloads have no pods in a rig, so they would count as idle and unscanned.
	cluster.kubectl(t, "delete deployments,statefulsets --all -n "+harness.ReleaseNamespace)
	cluster.Edit(t, scan, func() { scan.Spec.Target = kusari.Target{AllNamespaces: true} })
	cluster.awaitVerdict(t, "absent", allNamespaces, catalogapi.No, has.Searched(2, 2))
	cluster.checkAnInvalidScanIsSuperseded(t, namespace)

	// An unreadable package database could list any package.
	cluster.runWorkload(t, namespace, "db", "reg.test/db:1")
	cluster.awaitVerdict(t, "absent", allNamespaces, catalogapi.NotCertain,
		has.Missing("DatabaseUnreadable", rpmDatabase, "malformed"))
}

// checkAnInvalidScanIsSuperseded needs a working scan that covers the namespace. An invalid scan of the same namespace
// must then neither rule out a "no" nor contribute workloads that have gone.
func (c catalogCluster) checkAnInvalidScanIsSuperseded(t *testing.T, namespace string) {
	scan := harness.NewScan(namespace)
	scan.Name = "invalid"
	scan.Spec.Schedule.Interval = "often"
	c.Add(t, scan)
	c.Await(t, scan, harness.State{Reason: kusari.ReasonInvalidSpec})
	c.plugin.AwaitFind(t, "absent", catalogapi.No)

	c.Edit(t, scan, func() { scan.Spec.Schedule.Interval = "1h" })
	pod := c.runWorkload(t, namespace, "gone", "reg.test/jar:1")
	c.Await(t, scan, harness.Completed(1, 2))
	listsWorkload := has.Result(has.Row{Workload: "StatefulSet/gone"})
	c.plugin.AwaitFind(t, "some", catalogapi.Yes, listsWorkload)

	c.Edit(t, scan, func() { scan.Spec.Schedule.Interval = "often" })
	c.Await(t, scan, harness.State{Reason: kusari.ReasonInvalidSpec})
	c.Remove(t, pod)
	c.plugin.AwaitFind(t, "some", catalogapi.Yes, has.No(listsWorkload))
}
