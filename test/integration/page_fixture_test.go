package integration

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness/browser"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// Each has its own number, so that a test can tell which of them a page shows.
const (
	markupPackage     = "<img src=x onerror=alert(1)>"
	markupLicense     = "<img src=x onerror=alert(2)>"
	markupOwner       = "<img src=x onerror=alert(3)>"
	markupDescription = "<img src=x onerror=alert(4)><script>alert(5)</script>"
)

const movingTag = "reg.test/api:latest"

// movedDigest is the second digest of movingTag.
var movedDigest = standin.Digest("reg.test/api:moved")

// pageScenario is a vulnCluster with a browser, and with one of everything that the page shows.
type pageScenario struct {
	*vulnCluster
	*browser.Browser
	empty, unscanned string
}

func pageOutcome(ctx context.Context, job *batchv1.Job, jobTask *task.Task) standin.Outcome {
	const oddSBOM = `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[` +
		`{"type":"library","name":%q,"version":"1.0.0","purl":"pkg:npm/%s@1.0.0",` +
		`"licenses":[{"license":{"name":%q}}]}]}`
	name, tag, _ := strings.Cut(strings.TrimPrefix(jobTask.Image.Refs[0], "reg.test/"), ":")
	switch {
	case name == "absent":
		return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "404")}
	case name == "odd":
		sbom := fmt.Appendf(nil, oddSBOM, markupPackage, url.PathEscape(markupPackage), markupLicense)
		return standin.Outcome{SBOM: sbom}
	case name == "cart":
		return standin.Outcome{SBOM: []byte(cartSBOM(tag))}
	case jobTask.Image.Digest == movedDigest:
		return standin.Outcome{SBOM: []byte(cycloneDX("router@2.0"))}
	case name == "api":
		return standin.Outcome{SBOM: []byte(cycloneDX("router@1.0"))}
	}
	return outcomeOf(ctx, job, jobTask)
}

func newPageScenario(t *testing.T) *pageScenario {
	testenv.NeedTool(t, "axe-core")
	s := &pageScenario{Browser: browser.New(t), vulnCluster: newVulnCluster(t)}
	s.Node.Script(s.scan.Namespace, pageOutcome)
	s.empty, s.unscanned = s.Namespace(t), s.Namespace(t)
	s.Edit(t, s.scan, func() { s.scan.Spec.Target.Namespaces = []string{s.mine, s.theirs, s.empty} })
	mine := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.mine}}
	s.Edit(t, mine, func() { mine.Annotations = map[string]string{"team": markupOwner} })

	oldCart := s.runWorkload(t, s.mine, "cart", "reg.test/cart:1.0.0")
	s.runWorkload(t, s.mine, "odd", "reg.test/odd:1")
	s.runWorkload(t, s.mine, "broken", "reg.test/absent:1")
	s.runWorkload(t, s.unscanned, "stray", "reg.test/stray:1")
	s.runWorkload(t, s.mine, "api", movingTag)
	canary := s.runWorkload(t, s.mine, "canary", movingTag)
	canary.Status.ContainerStatuses[0].ImageID = "reg.test/api@" + movedDigest
	testenv.Check(t, s.Status().Update(t.Context(), canary))

	padAdvisory := grypedb.GitHub{
		ID: "GHSA-2222-2222-2222", CVEs: []string{oldAdvisory}, Summary: markupDescription, Severity: "High",
		Ecosystem: "npm", Affected: []grypedb.Affected{{Package: "pad", Range: "< 1.0.1", Fixed: "1.0.1"}},
	}
	records := append(grypedb.Log4Shell(), padAdvisory, npmAdvisory("GHSA-3333-3333-3333", theirAdvisory, "ledger"))
	testenv.Must(grypedb.Publish(s.site, s.built, append(records, grypedb.Unrelated()...)...))(t)

	s.plugin.AwaitFind(t, "cart@1.0.0", catalogapi.Yes)
	s.awaitAffected(t, log4Shell, inImages(2))
	s.runWorkload(t, s.mine, "cart", "reg.test/cart:2.0.0")
	s.Remove(t, oldCart)
	s.plugin.AwaitFind(t, "cart", catalogapi.Yes, has.Results(has.Row{Version: "2.0.0"}), has.Searched(6, 7))
	return s
}

// open loads a path of the catalog's local port until the page's content has every part.
func (s *pageScenario) open(t *testing.T, path string, parts ...string) {
	t.Helper()
	s.VisitUntil(t, s.catalog.Local+path, parts...)
}

// expectAudited checks the page as it is now, and saves its screenshot.
func (s *pageScenario) expectAudited(t *testing.T, name string) {
	t.Helper()
	s.ExpectSound(t)
	s.ExpectAccessible(t, "html")
	s.Screenshot(t, name)
}

// expectPopupAudited leaves out the content, where axe-core would count a link behind the popup as too small.
func (s *pageScenario) expectPopupAudited(t *testing.T, name string) {
	t.Helper()
	s.ExpectSound(t)
	s.ExpectAccessible(t, ".toolbar")
	s.Screenshot(t, name)
}
