package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/schema"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func imageIn(ref string, namespaces ...string) catalogapi.Image {
	image := catalogapi.Image{Refs: []string{ref}, Digest: "sha256:ab", WorkloadCount: int32(len(namespaces))}
	for _, namespace := range namespaces {
		workload := stocktake.Workload{Namespace: namespace, Kind: "Deployment", Name: "shop", Owner: "payments"}
		image.Workloads = append(image.Workloads, catalogapi.Workload{Workload: workload})
	}
	return image
}

func exceptionWith(id string, status stocktake.VEXStatus, justification string) catalogapi.Exception {
	return catalogapi.Exception{ID: id, VulnerabilityExceptionSpec: stocktake.VulnerabilityExceptionSpec{
		Status: status, Justification: justification, ExpiresAt: metav1.NewTime(now),
	}}
}

// someFindings has Log4Shell in three images: partly excepted, wholly excepted, and excepted in two ways. It also has
// one CVE from two sources, in packages with awkward text.
func someFindings() *catalogapi.FindingsResult {
	return &catalogapi.FindingsResult{
		Verdict: catalogapi.Verdict{
			Answer: catalogapi.Yes, Summary: "Found.",
			Missing: []catalogapi.Reason{{Kind: "DistroEndOfLife", Message: "debian 8 is old."}},
		},
		ListsExcepted: true,
		Matching:      catalogapi.Matching{Database: &catalogapi.VulnerabilityDatabase{Sample: true}},
		Advisories: []catalogapi.Advisory{
			{
				ID: "GHSA-jfh8-c2jp-5v3q", Aliases: []string{"CVE-2021-44228"}, Source: "github:language:java",
				URL: "https://advisories.test/log4shell", Severity: catalogapi.SeverityCritical, CVSS: 10, KnownExploited: true,
			},
			{ID: "CVE-2024-1", Source: "debian", Severity: catalogapi.SeverityNegligible, CVSS: 9.8, URL: "javascript:x"},
			{ID: "CVE-2024-1", Source: "alpine", Severity: catalogapi.SeverityMedium, CVSS: 9.8, URL: "https://a.test/?a b"},
		},
		Images: []catalogapi.Image{
			imageIn("reg.test:5000/shop:1", "dev", "prod", "prod"),
			imageIn("reg.test/tool:1", "dev"),
			imageIn("reg.test/both:1", "dev", "lab"),
		},
		Exceptions: []catalogapi.Exception{
			exceptionWith("dev/unused", stocktake.VEXNotAffected, "vulnerable_code_not_in_execute_path"),
			exceptionWith("lab/looking", stocktake.VEXUnderInvestigation, ""),
		},
		Findings: []catalogapi.Finding{
			{
				Package: catalogapi.Package{Name: "log4j-core", Version: "2.14.1", Path: "/app/my lib#1.jar"},
				Fix:     catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"2.15.0"}},
				In: []catalogapi.Occurrence{
					{Image: 0, ExceptedIn: map[string]int{"dev": 0}, FirstSeen: now},
					{Image: 1, ExceptedIn: map[string]int{"dev": 0}},
					{Image: 2, ExceptedIn: map[string]int{"dev": 0, "lab": 1}},
				},
			},
			{
				Advisory: 1, Package: catalogapi.Package{Name: "[x](1){0}", Path: "../../etc"},
				In: []catalogapi.Occurrence{{Image: 1}},
			},
			{
				Advisory: 2, Package: catalogapi.Package{Name: "ssl", Version: "3"}, Uncertain: true,
				In: []catalogapi.Occurrence{{Image: 2}},
			},
		},
	}
}

func notCertain() *catalogapi.FindingsResult {
	return &catalogapi.FindingsResult{Verdict: catalogapi.Verdict{
		Answer: catalogapi.NotCertain, Summary: "Not certain.",
		Missing: []catalogapi.Reason{{Kind: "NoDatabase", Message: "There is no database."}},
	}}
}

func TestReportsConformToTheirSchemas(t *testing.T) {
	for _, result := range []*catalogapi.FindingsResult{someFindings(), notCertain()} {
		testenv.Check(t, SARIF(result, "v1").Validate())
		schema.ExpectSBOM(t, kusari.FormatCycloneDX, testenv.Must(json.Marshal(CycloneDX(result, "v1", now)))(t))
	}
}

func TestSARIFSuppressesAFindingOnlyForTheExceptedWorkloads(t *testing.T) {
	run := SARIF(someFindings(), "v1").Runs[0]

	var got []string
	for _, result := range run.Results {
		location := result.Locations[0]
		line := fmt.Sprint(*run.Tool.Driver.Rules[result.RuleIndex].ID, " ", result.Level, " ",
			*location.PhysicalLocation.ArtifactLocation.URI)
		for _, workload := range location.LogicalLocations {
			line += " " + *workload.FullyQualifiedName
		}
		got = append(got, line+strings.Repeat(" suppressed", len(result.Suppressions)))
	}
	want := []string{
		"GHSA-jfh8-c2jp-5v3q error reg.test%3A5000/shop/app/my%20lib%231.jar prod/Deployment/shop",
		"GHSA-jfh8-c2jp-5v3q error reg.test%3A5000/shop/app/my%20lib%231.jar dev/Deployment/shop suppressed",
		"GHSA-jfh8-c2jp-5v3q error reg.test/tool/app/my%20lib%231.jar dev/Deployment/shop suppressed",
		"GHSA-jfh8-c2jp-5v3q error reg.test/both/app/my%20lib%231.jar dev/Deployment/shop suppressed",
		"GHSA-jfh8-c2jp-5v3q error reg.test/both/app/my%20lib%231.jar lab/Deployment/shop suppressed",
		"CVE-2024-1 note reg.test/tool/etc dev/Deployment/shop",
		"CVE-2024-1 warning reg.test/both/ dev/Deployment/shop lab/Deployment/shop",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	if text := *run.Results[5].Message.Text; !strings.HasPrefix(text, `\[x\](1){{0}}`) {
		t.Errorf("a package's name is not escaped: %s", text)
	}
	rule := run.Tool.Driver.Rules[1]
	if score := rule.Properties.Properties["security-severity"]; score != "6.9" || rule.HelpURI != nil {
		t.Errorf("got the score %v and the link %v, want the top of Medium and no link", score, rule.HelpURI)
	}
}

func TestSARIFLeavesOutExceptedFindingsUnlessTheyAreListed(t *testing.T) {
	result := someFindings()
	result.ListsExcepted = false
	if results := SARIF(result, "v1").Runs[0].Results; len(results) != 3 {
		t.Errorf("got %d results, want the 3 that are not excepted", len(results))
	}
}

func TestASARIFFingerprintOutlivesARollout(t *testing.T) {
	before, after := someFindings(), someFindings()
	after.Images[0].Refs, after.Images[0].Digest = []string{"reg.test:5000/shop:2"}, "sha256:cd"

	seen := map[string]bool{}
	later := SARIF(after, "v1").Runs[0].Results
	for i, result := range SARIF(before, "v1").Runs[0].Results {
		if diff := cmp.Diff(result.PartialFingerprints, later[i].PartialFingerprints); diff != "" {
			t.Error(diff)
		}
		seen[fmt.Sprint(result.PartialFingerprints)] = true
	}
	if len(seen) != len(later) {
		t.Errorf("%d results have only %d fingerprints", len(later), len(seen))
	}
}

func TestCycloneDXRulesAnImageOutOnlyIfEveryWorkloadIs(t *testing.T) {
	unlisted := someFindings()
	unlisted.Images[1].WorkloadCount++

	tests := map[string]struct {
		result *catalogapi.FindingsResult
		want   []string
	}{
		"all workloads are listed": {someFindings(), []string{
			"open image-0-package-0", "not_affected code_not_reachable image-1-package-0", "in_triage  image-2-package-0",
		}},
		"one is not": {unlisted, []string{"open image-0-package-0 image-1-package-0", "in_triage  image-2-package-0"}},
	}
	for name, tc := range tests {
		var got []string
		for _, vulnerability := range *CycloneDX(tc.result, "v1", now).Vulnerabilities {
			line := "open"
			if analysis := vulnerability.Analysis; analysis != nil {
				line = fmt.Sprint(analysis.State, " ", analysis.Justification)
			}
			for _, affects := range *vulnerability.Affects {
				line += " " + affects.Ref
			}
			if vulnerability.ID == "GHSA-jfh8-c2jp-5v3q" {
				got = append(got, line)
			}
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestEachReportCarriesTheVerdict(t *testing.T) {
	no := &catalogapi.FindingsResult{Verdict: catalogapi.Verdict{Answer: catalogapi.No}}
	tests := []struct {
		result                   *catalogapi.FindingsResult
		wantSARIF, wantCycloneDX []string
	}{
		{
			result:        notCertain(),
			wantSARIF:     []string{`"executionSuccessful":false`, `"verdict":"not certain"`, "There is no database."},
			wantCycloneDX: []string{string(cdx.CompositionAggregateIncomplete), `"not certain"`, "There is no database."},
		},
		{
			result:        someFindings(),
			wantSARIF:     []string{`"executionSuccessful":false`, `"sample":true`, "debian 8 is old."},
			wantCycloneDX: []string{`"aggregate":"incomplete"`, `database:sample","value":"true"`, "debian 8 is old."},
		},
		{
			result:        no,
			wantSARIF:     []string{`"executionSuccessful":true`, `"results":[]`},
			wantCycloneDX: []string{`"aggregate":"complete"`, `"vulnerabilities":[]`},
		},
	}
	expect := func(report any, parts []string) {
		text := string(testenv.Must(json.Marshal(report))(t))
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("want %s in %.2000s", part, text)
			}
		}
	}
	for _, tc := range tests {
		expect(SARIF(tc.result, "v1"), tc.wantSARIF)
		expect(CycloneDX(tc.result, "v1", now), tc.wantCycloneDX)
	}
}

func TestAMissingEPSSScoreIsLeftOut(t *testing.T) {
	result := someFindings()
	result.Advisories[0].EPSS = 0.94
	for want, report := range map[string]any{
		`"epss":0.94`: SARIF(result, "v1"), `epss","value":"0.94"`: CycloneDX(result, "v1", now),
	} {
		text := string(testenv.Must(json.Marshal(report))(t))
		if !strings.Contains(text, want) || strings.Count(text, "epss") != strings.Count(text, want) {
			t.Errorf("want %s and no other score in %s", want, text)
		}
	}
}
