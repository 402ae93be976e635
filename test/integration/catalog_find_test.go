package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

// hostileName is a package name that contains a spreadsheet formula, HTML, a terminal escape and a bidi override.
const hostileName = "=c(<script>\x1b[2J\u202e"

// findScenario is the state that the steps of TestFindFollowsWorkloadsAndReportsItsGaps share.
type findScenario struct {
	catalogCluster
	namespace string
	scan      *kusari.NamespaceScan
	shopPod   *corev1.Pod
}

func TestFindFollowsWorkloadsAndReportsItsGaps(t *testing.T) {
	t.Parallel()
	s := findScenario{catalogCluster: newCatalogCluster(t, sbomsByRef{
		"reg.test/app:1":     cycloneDX("log@2.9.1", "old@1"),
		"reg.test/app:2":     cycloneDX("log@2.17.1", "new@1"),
		"reg.test/odd:1":     cycloneDX("log@UNKNOWN", hostileName+"@1"),
		"reg.test/foreign:1": `{"hello":"world"}`,
		"reg.test/large:1":   cycloneDX(strings.Repeat("a", 20_000) + "@1"),
		"reg.test/lost:1":    cycloneDX("cut@1"),
		"reg.test/cut:1":     cycloneDX("cut@2"),
	}, "--set=catalog.extraArgs={--max-sbom-size=10k}")}
	s.namespace, s.scan = s.newScan(t)
	s.shopPod = s.runWorkload(t, s.namespace, "shop", "reg.test/app:1")
	s.runWorkload(t, s.namespace, "other",
		"reg.test/odd:1", "reg.test/foreign:1", "reg.test/large:1", "reg.test/lost:1", "reg.test/cut:1", "reg.test/absent:1")
	s.Add(t, s.scan)

	// Each step builds on the one before it.
	s.checkCoverage(t)
	s.checkFirstSearch(t)
	s.loseTwoSBOMsAndTheIndex(t)
	s.rollOutAndAddAnUnmountedPVC(t)
	s.checkDiff(t)
	s.checkQueries(t)
	s.checkOutputIsEscaped(t)
	s.checkPagesAreEscaped(t)
}

func (s findScenario) checkCoverage(t *testing.T) {
	// This is the check of the status table and the progress bar.
	s.plugin.Await(t, "status -A --watch --fail-under 100", harness.ExitNo,
		"6/7 (85.7%)", "reg.test/absent:1 NotFound 404", "6 of 7 scanned, 1 failed")

	args := "status --fail-under 85 -o yaml -n " + s.namespace
	s.plugin.AwaitOutput(t, args, harness.ExitOK, func(stdout, _ string) error {
		var scans []catalogapi.Scan
		if err := yaml.Unmarshal([]byte(stdout), &scans); err != nil {
			return err
		}
		if want := (catalogapi.Coverage{Images: 7, Covered: 6}); len(scans) != 1 || scans[0].Coverage != want {
			return fmt.Errorf("want one scan with %+v", want)
		}
		return nil
	})
}

func (s findScenario) shopResult(version, image string) has.Row {
	return has.Row{
		Package:   "log",
		Version:   version,
		Match:     catalogapi.MatchExact,
		Image:     image,
		Namespace: s.namespace,
		Workload:  "StatefulSet/shop",
		Container: "c0",
		Running:   new(true),
	}
}

func uncovered(namespace string) has.FindMatcher {
	return has.Find("the uncovered namespace "+namespace, func(output harness.FindOutput) bool {
		return slices.Contains(output.UncoveredNamespaces, namespace)
	})
}

func (s findScenario) checkFirstSearch(t *testing.T) {
	const query = "LOG --version <2.17.1"
	s.plugin.AwaitFind(t, query, catalogapi.Yes,
		has.Result(s.shopResult("2.9.1", "reg.test/app:1")),
		has.Result(has.Row{Version: "UNKNOWN", Match: catalogapi.MatchPossible}),
		has.Searched(4, 7),
		has.Unsearched("reg.test/absent:1", stocktake.ReasonNotFound),
		has.Unsearched("reg.test/foreign:1", "Unreadable", "cyclonedx-json"),
		has.Unsearched("reg.test/large:1", "Unreadable", "catalog.maxSBOMSize"),
		uncovered("default"),
	)

	// This is the check of the find table.
	s.plugin.Await(t, "find "+query, harness.ExitOK,
		"log 2.9.1 exact reg.test/app:1 "+s.namespace+" StatefulSet/shop c0 yes", "4 of 7", "absent:1: NotFound")
}

// loseTwoSBOMsAndTheIndex makes the catalog rebuild its index from a PVC on which two SBOMs are no longer intact.
func (s findScenario) loseTwoSBOMsAndTheIndex(t *testing.T) {
	fileOf := func(ref string) string {
		return s.sbomFile(s.AwaitImageScan(t, s.scan, ref, stocktake.PhaseScanned).Status.SBOM.Location)
	}
	// Suspend the scan, or it would scan both images again at once.
	s.Edit(t, s.scan, func() { s.scan.Spec.Suspend = true })
	s.Await(t, s.scan, harness.State{Message: "spec.suspend"})
	s.catalog.Kill()
	testenv.Check(t, os.RemoveAll(s.catalog.Data))
	testenv.Check(t, os.Remove(fileOf("reg.test/lost:1")))
	testenv.Check(t, os.Truncate(fileOf("reg.test/cut:1"), 50))
	testenv.Check(t, s.catalog.Start())

	s.plugin.AwaitFind(t, "cut", catalogapi.NotCertain,
		has.Searched(2, 7),
		has.Unsearched("reg.test/lost:1", stocktake.ReasonSBOMLost),
		has.Unsearched("reg.test/cut:1", stocktake.ReasonSBOMLost),
	)
	s.plugin.Await(t, "get cut:1", harness.ExitError, string(stocktake.ReasonSBOMLost), "!bomFormat")

	s.Edit(t, s.scan, func() { s.scan.Spec.Suspend = false })
	s.plugin.Await(t, "get sts/other -n "+s.namespace, harness.ExitError, "6 images")
	s.awaitSBOM(t, "sts/other --image odd -n "+s.namespace, "reg.test/odd:1")
	rescan := "rescan " + s.scan.Name + " -A --wait"
	harness.AwaitJSON(t, s.plugin, rescan, harness.ExitNo, has.ScanReason(kusari.ReasonScanFailed))
	s.plugin.AwaitFind(t, "cut", catalogapi.Yes, has.Searched(4, 7))
}

func (s findScenario) rollOutAndAddAnUnmountedPVC(t *testing.T) {
	s.runWorkload(t, s.namespace, "shop", "reg.test/app:2")
	s.Remove(t, s.shopPod)
	second := harness.NewScan(s.namespace)
	second.Name = "second"
	second.Spec.Output.PVC.ClaimName = "unmounted"
	s.Add(t, second)

	// The old version is gone, and the second scan adds no duplicate rows.
	output := s.plugin.AwaitFind(t, "pkg:maven/org.test/log -n "+s.namespace, catalogapi.Yes,
		has.Results(s.shopResult("2.17.1", "reg.test/app:2"), has.Row{Package: "log", Version: "UNKNOWN"}))
	expectEqual(t, "the namespace that was searched", s.namespace, output.Namespace)
	if !strings.Contains(output.Summary, s.namespace) {
		t.Errorf("the summary does not name the namespace: %s", output.Summary)
	}

	s.awaitSBOM(t, "app:2 --scan second", "reg.test/app:2") // The catalog has a copy.
	s.plugin.AwaitDoctor(t, "", harness.ExitNo,
		has.Check(harness.DoctorFailed, "scan "+scanID(second), "unmounted"),
		has.Check(harness.DoctorOK, "permissions"),
	)
}

func (s findScenario) checkDiff(t *testing.T) {
	diff := harness.AwaitJSON[catalogapi.DiffResult](t, s.plugin, "diff app:1 app:2", harness.ExitNo)
	expectEqual(t, "changes", []catalogapi.Change{
		{Change: catalogapi.Changed, Name: "log", Type: "maven", From: []string{"2.9.1"}, To: []string{"2.17.1"}},
		{Change: catalogapi.Added, Name: "new", Type: "maven", To: []string{"1"}},
		{Change: catalogapi.Removed, Name: "old", Type: "maven", From: []string{"1"}},
	}, diff.Changes)

	// This is the check of the diff table.
	s.plugin.Await(t, "diff app:1 app:2", harness.ExitNo,
		"changed log maven 2.9.1 2.17.1 added new maven - 1 removed old maven 1 -")
}

func (s findScenario) checkQueries(t *testing.T) {
	output := s.plugin.AwaitFind(t, "ne -n default", catalogapi.NotCertain, has.Missing("NamespaceNotCovered", "default"))
	expectEqual(t, "uncovered namespaces", []string{"default"}, output.UncoveredNamespaces)

	for _, invalid := range []struct{ query, wantError string }{
		{query: "log -n dmeo", wantError: `namespace "dmeo"`},
		{query: "CVE-2021-44228,CVE-2021-45046", wantError: "advisory"},
		{query: "log 2.0-2.19.0", wantError: "'>=2.0, <=2.19.0'"},
		{query: "log before 2.17", wantError: "one name"},
	} {
		s.plugin.Await(t, "find "+invalid.query, harness.ExitError, invalid.wantError)
	}

	for _, query := range []string{
		"pkg:maven/org.test/new@1.0?type=jar", "log@2.17.1", "org.test:log:2.17.1", "log <2.18", "absent,new",
	} {
		s.plugin.AwaitFind(t, query, catalogapi.Yes, has.Result(has.Row{Image: "reg.test/app:2"}))
	}
}

// checkOutputIsEscaped checks that every format shows hostileName without printing its control characters.
func (s findScenario) checkOutputIsEscaped(t *testing.T) {
	const escapedName = `=c(<script>\x1b[2J\u202e`
	decodesToHostileName := has.Result(has.Row{Package: hostileName}).Matches
	showsName := map[string]func(stdout string) bool{
		"wide": func(stdout string) bool { return strings.Contains(stdout, escapedName) },
		"csv": func(stdout string) bool {
			rows, _ := parseCSV(stdout)
			return slices.ContainsFunc(rows, func(row map[string]string) bool { return row["package"] == "'"+escapedName })
		},
		"json": func(stdout string) bool {
			var output harness.FindOutput
			return json.Unmarshal([]byte(stdout), &output) == nil && decodesToHostileName(output)
		},
		"yaml": func(stdout string) bool {
			var output harness.FindOutput
			return yaml.Unmarshal([]byte(stdout), &output) == nil && decodesToHostileName(output)
		},
	}
	for format, shows := range showsName {
		s.plugin.AwaitOutput(t, "find --license isc -o "+format, harness.ExitOK, func(stdout, stderr string) error {
			if strings.ContainsAny(stdout+stderr, "\x1b\u202e") || !shows(stdout) {
				return errors.New("want the hostile name, with its control characters escaped")
			}
			return nil
		})
	}
}

func (s findScenario) checkPagesAreEscaped(t *testing.T) {
	for _, path := range []string{
		"/",
		"/images",
		"/images/" + s.imageID(t, s.scan, "reg.test/odd:1"),
		"/find?license=MIT",
		"/find?package=%3Cscript%3E",
		"/diff?from=odd&to=app:2",
		"/diff?from=%3Cscript%3E&to=a",
	} {
		page := s.fetch(t, path)
		hasOnlyOwnScript := strings.Count(page, "<script") == 1 && strings.Contains(page, `src="/page.js`)
		if !strings.HasSuffix(strings.TrimSpace(page), "</html>") || !hasOnlyOwnScript {
			t.Errorf("%s is incomplete or contains another script: %s", path, page)
		}
	}
}
