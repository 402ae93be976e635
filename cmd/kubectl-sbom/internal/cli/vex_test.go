package cli

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln/openvex"
	"github.com/stocktake-k8s/stocktake/pkg/api"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestAnExportedExceptionIsImportedAsWhatItCovered(t *testing.T) {
	findings := log4Shell()
	findings.ListsExcepted = true
	findings.Findings[0].Package.PURL = "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"
	findings.Images[0].Digest = "sha256:" + strings.Repeat("ab", 32)
	catalog := &stubCatalog{answers: map[string]any{"exceptions": findings.Exceptions, "vulns": findings}}

	code, document, stderr := catalog.run(t, "", "vex", "export", "-n", "lab", "--author", "Labs")
	if want := "GET /api/v1/vulns?excepted=true&namespace=lab"; code != exitYes || catalog.request != want {
		t.Fatalf("got %v after %q, want %q\n%s", code, catalog.request, want, stderr)
	}

	code, output := execute(t, document, "vex", "import", "-", "-n", "other", "--expires", "1w")
	var list stocktake.VulnerabilityExceptionList
	testenv.Check(t, yaml.UnmarshalStrict([]byte(output), &list))
	if code != exitYes || len(list.Items) != 1 || list.Kind != "List" {
		t.Fatalf("got %v and:\n%s", code, output)
	}
	got := list.Items[0]
	if got.Namespace != "other" || got.Spec.Statement != "It logs nothing." ||
		!strings.HasPrefix(got.Spec.Image, "reg.test/shop") || got.Spec.ExpiresAt.After(time.Now().AddDate(0, 0, 8)) {
		t.Errorf("got:\n%s", output)
	}
}

func TestApplyDeletesWhatTheDocumentTakesBackInItsNamespaceOnly(t *testing.T) {
	scheme := runtime.NewScheme()
	testenv.Check(t, api.AddToScheme(scheme))
	c := fake.NewClientBuilder().WithScheme(scheme).Build()
	apply := func(namespace, vulnerability, product, status string) {
		document := fmt.Appendf(nil, `{"@context": "https://openvex.dev/ns/v0.2.0", "statements": [
			{"vulnerability": {%s}, "products": [{"@id": %q}], "status": %q}]}`, vulnerability, product, status)
		imported := testenv.Must(openvex.Import(document, openvex.ImportOptions{ExpiresAt: time.Now().Add(time.Hour)}))(t)
		a := &app{stdout: &bytes.Buffer{}}
		testenv.Check(t, a.applyExceptions(t.Context(), c, namespace, imported))
	}

	apply("lab", `"name": "CVE-2030-1"`, "pkg:oci/web?tag=1", "fixed")
	apply("shop", `"name": "GO-2030-1"`, "pkg:oci/web?tag=1", "fixed")
	apply("shop", `"name": "GO-2030-1", "aliases": ["CVE-2030-1"]`, "pkg:oci/web?tag=1", "fixed")
	apply("shop", `"name": "CVE-2030-1"`, "pkg:oci/web", "affected")

	var left stocktake.VulnerabilityExceptionList
	testenv.Check(t, c.List(t.Context(), &left))
	if len(left.Items) != 1 || left.Items[0].Namespace != "lab" {
		t.Errorf("got %+v, want only the exception in lab", left.Items)
	}
}

func TestParseExpiry(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"30d":                       "2030-01-31T12:00:00Z",
		"2030-06-30":                "2030-06-30T00:00:00Z",
		"2030-06-30T02:00:00+02:00": "2030-06-30T00:00:00Z",
		"2030-01-01":                "not in the future",
		"0d":                        "not in the future",
		"never":                     "give a duration or a date",
	} {
		expiry, err := parseExpiry(text, now)
		got := expiry.Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
