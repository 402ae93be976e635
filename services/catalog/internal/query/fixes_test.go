package query_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func inLayer(layer string, finding vuln.Finding) vuln.Finding {
	finding.Layer = layer
	return finding
}

// built returns a Debian image that runs in prod. layers has a word for each.
func built(ref, layers string, findings ...vuln.Finding) querytest.Image {
	return querytest.Image{
		Ref:       ref,
		Packages:  app.Packages,
		Workloads: workloads{querytest.Running("prod", "shop")},
		Distro:    &catalogapi.Distro{ID: "debian", Version: "12"},
		Layers:    strings.Fields(layers),
		Findings:  findings,
	}
}

func describeUpgrades(result *catalogapi.FixesResult) (lines []string) {
	for _, upgrade := range result.Upgrades {
		line := strings.TrimSpace(string(upgrade.Origin)+" "+upgrade.Base) + ":"
		for _, p := range upgrade.Packages {
			line += fmt.Sprintf(" %s>%s", p.Package.Name, p.To)
		}
		for _, image := range upgrade.Images {
			line += " " + strings.TrimPrefix(result.Images[image].Name(), "reg.test/")
		}
		lines = append(lines, fmt.Sprintf("%s risk=%g", line, upgrade.Risk))
	}
	return lines
}

func TestFixesFoldBasesAndRankByRisk(t *testing.T) {
	ssl := inLayer("os", querytest.Finding(querytest.Unlikely, "ssl@3.0.1", "3.0.10"))
	sslAgain := inLayer("os", querytest.Finding(querytest.Likely, "ssl@3.0.1", "3.0.9"))
	pip := inLayer("python", querytest.Finding(querytest.Likely, "pip@1", "2"))
	debianSSL := ssl
	debianSSL.Package.PURL = "pkg:deb/debian/ssl@3.0.1"
	hidden := usedBy(built("reg.test/b:1", "os python b"), querytest.Running("dev", "b"))

	for _, tc := range []struct {
		name   string
		images images
		caller querytest.Caller
		want   []string
	}{
		{
			name: "one line for a base, and one for an application's package",
			images: images{
				built("reg.test/a:1", "os python a", ssl, sslAgain, pip, inLayer("a", log4j)),
				built("reg.test/b:1", "os python b", ssl, sslAgain, pip, inLayer("b", log4j)),
			},
			want: []string{
				"application: log4j-core>2.15.0 a:1 b:1 risk=200",
				"base debian 12 (python): ssl>3.0.10 pip>2 a:1 b:1 risk=122",
			},
		},
		{
			name: "shared layers without findings do not split a base",
			images: images{
				built("reg.test/a:1", "os python a", ssl), built("reg.test/b:1", "os python b", ssl),
				built("reg.test/c:1", "os c", ssl),
			},
			want: []string{"base debian 12 (os): ssl>3.0.10 a:1 b:1 c:1 risk=3"},
		},
		{
			name: "versions, mirrors and copies of an image are no evidence",
			images: images{
				built("reg.test/a:1", "os python a1", pip), built("reg.test/a:2", "os python a2"),
				built("mirror.test/a:3", "os python a3"), built("reg.test/copy:1", "os python a1"),
			},
			want: []string{"application: pip>2 a:1 risk=30"},
		},
		{
			name:   "one layer holds both",
			images: images{built("reg.test/a:1", "os", debianSSL, inLayer("os", log4j))},
			want:   []string{"application: log4j-core>2.15.0 a:1 risk=100", "base debian 12 (os): ssl>3.0.10 a:1 risk=1"},
		},
		{name: "no layers", images: images{built("reg.test/a:1", "", ssl)}, want: []string{"unknown: ssl>3.0.10 a:1 risk=1"}},
		{
			name:   "another namespace's image is evidence",
			images: images{built("reg.test/a:1", "os python a", pip), hidden},
			want:   []string{"base debian 12 (python): pip>2 a:1 risk=30"},
		},
		{
			name:   "but not for a tenant",
			images: images{built("reg.test/a:1", "os python a", pip), hidden},
			caller: prodTenant,
			want:   []string{"application: pip>2 a:1 risk=30"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			view := clusterWide(nil, tc.images...).View(t, tc.caller)
			result := testenv.Must(view.Fixes(catalogapi.FindingsQuery{Namespace: "prod"}))(t)
			assertEqual(t, tc.want, describeUpgrades(result))
		})
	}
}

func TestFixesWithoutAScoreAreRankedBySeverity(t *testing.T) {
	unscored := func(id string, severity catalogapi.Severity, coordinates string) vuln.Finding {
		return querytest.Finding(&catalogapi.Advisory{ID: id, Severity: severity}, coordinates, "2")
	}
	image := built("reg.test/a:1", "", unscored("A-1", catalogapi.SeverityLow, "a@1"),
		unscored("A-2", catalogapi.SeverityLow, "a@1"), unscored("B-1", catalogapi.SeverityCritical, "b@1"))
	result := testenv.Must(clusterWide(nil, image).View(t, querytest.Caller{}).Fixes(catalogapi.FindingsQuery{}))(t)

	assertEqual(t, []string{"unknown: b>2 a:1 risk=0", "unknown: a>2 a:1 risk=0"}, describeUpgrades(result))
}

func TestFixesOnlyCountWhatIsExceptedOrHasNoFix(t *testing.T) {
	image := built("reg.test/a:1", "os a", log4j, querytest.Finding(querytest.Likely, "low@1"))
	view := clusterWide(exceptions{querytest.Exception("prod/accepted", log4Shell)}, image).View(t, querytest.Caller{})
	result := testenv.Must(view.Fixes(catalogapi.FindingsQuery{}))(t)

	assertEqual(t, catalogapi.Yes, result.Answer)
	assertEqual(t, []int{0, 0, 1, 1}, []int{len(result.Upgrades), len(result.Images), result.Unfixable, result.Excepted})
}
