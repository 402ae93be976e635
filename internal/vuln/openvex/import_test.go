package openvex

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	now     = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	options = ImportOptions{Namespace: "shop", ExpiresAt: now.AddDate(0, 0, 90)}
	digest  = "sha256:" + strings.Repeat("a", 64)
)

const log4j = "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"

func document(statements ...string) []byte {
	return fmt.Appendf(nil, `{"@context": "https://openvex.dev/ns/v0.2.0", "timestamp": "2026-02-01T00:00:00Z",
		"statements": [%s]}`, strings.Join(statements, ","))
}

// statement is about CVE-2026-1. Further fields replace the earlier ones.
func statement(status, products string, fields ...string) string {
	return fmt.Sprintf(`{"vulnerability": {"name": "CVE-2026-1"}, "products": [%s], %s}`,
		products, strings.Join(append([]string{fmt.Sprintf(`"status": %q`, status)}, fields...), ","))
}

func product(id string, subcomponents ...string) string {
	for i, id := range subcomponents {
		subcomponents[i] = fmt.Sprintf(`{"@id": %q}`, id)
	}
	return fmt.Sprintf(`{"@id": %q, "subcomponents": [%s]}`, id, strings.Join(subcomponents, ","))
}

// mustImport also summarizes each exception as its status, image and package.
func mustImport(t *testing.T, data []byte, options ImportOptions) (_ *Imported, summaries []string) {
	t.Helper()
	imported, err := Import(data, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range imported.Exceptions {
		summaries = append(summaries, strings.Join(strings.Fields(
			string(e.Spec.Status)+" "+e.Spec.Image+" "+e.Spec.Package), " "))
		if problems := validation.IsDNS1123Label(e.Name); problems != nil || e.Namespace != options.Namespace {
			t.Errorf("%s/%s: %v", e.Namespace, e.Name, problems)
		}
	}
	return imported, summaries
}

func TestAProductBecomesAnImageAndAPackage(t *testing.T) {
	for products, want := range map[string]string{
		product("pkg:oci/web"): "*/web",
		product("pkg:oci/web?repository_url=reg.test/shop/web&tag=1"):       "reg.test/shop/web:1",
		product("pkg:oci/web?repository_url=reg.test:5000/shop"):            "reg.test:5000/shop/web",
		product("pkg:oci/nginx?repository_url=index.docker.io/nginx"):       "docker.io/library/nginx",
		product("pkg:oci/web@" + strings.Replace(digest, ":", "%3A", 1)):    "*/web@" + digest,
		product("pkg:docker/shop/web@1.2"):                                  "docker.io/shop/web:1.2",
		product("pkg:docker/shop/web@" + digest + "?repository_url=r.test"): "r.test/shop/web@" + digest,
		product("reg.test/web:1"):                                           "reg.test/web:1",
		product(log4j):                                                      log4j,
		product("pkg:oci/web", log4j):                                       "*/web " + log4j,

		`{"@id": "https://shop.test/web", "identifiers": {"purl": "pkg:oci/web"}}`: "*/web",
		`{"@id": "pkg:oci/web", "hashes": {"sha-256": "` + digest[7:] + `"}}`:      "*/web@" + digest,
	} {
		imported, got := mustImport(t, document(statement("fixed", products)), options)
		if diff := cmp.Diff([]string{"fixed " + want}, got); diff != "" {
			t.Errorf("%s: skipped %v (-want +got):\n%s", products, imported.Skipped, diff)
		}
	}
}

func TestWhatCannotBeExpressedIsSkippedAndNotWidened(t *testing.T) {
	web := product("pkg:oci/web")
	for text, want := range map[string]string{
		statement("fixed", ""):                                          "names no product",
		statement("fixed", product("web")):                              "neither a package URL",
		statement("fixed", `{"identifiers": {"cpe23": "cpe:2.3:a:b"}}`): "neither a package URL",
		statement("fixed", product("pkg:oci/web?arch=arm64")):           `by "arch"`,
		statement("fixed", product("pkg:oci/web#bin")):                  "the path",
		statement("fixed", product("pkg:oci/%2A")):                      "not an image reference",
		statement("fixed", product("pkg:oci/web?tag=%2A")):              "not an image reference",
		statement("fixed", product("pkg:oci/web", "log4j-core")):        "neither a package URL",
		statement("fixed", product("pkg:oci/web", "pkg:oci/base")):      "is an image",
		statement("fixed", product("pkg:golang/a.test/web", log4j)):     "only inside the package",
		statement("not_affected", web):                                  "justification",
		statement("resolved", web):                                      "invalid status",
		statement("under_investigation", web):                           "its findings stay",
		statement("affected", web, `"action_statement": "Upgrade."`):    "its findings stay",

		statement("fixed", web, `"vulnerability": {"name": "\u001b[2J"}`): "not an advisory's name",
	} {
		imported, got := mustImport(t, document(text), options)
		skipped := fmt.Sprint(imported.Skipped)
		if got != nil || !strings.Contains(skipped, want) || strings.Contains(skipped, "\x1b") {
			t.Errorf("%s: imported %q and skipped %q, want %q", text, got, skipped, want)
		}
	}
}

func TestTheLatestStatementWins(t *testing.T) {
	web := product("pkg:oci/web")
	fixed, unsure := statement("fixed", web), statement("under_investigation", web)
	const earlier = `"timestamp": "2026-01-01T00:00:00Z"`
	const byAlias = `"vulnerability": {"name": "GHSA-aaaa-bbbb-cccc", "aliases": ["cve-2026-1"]}`

	tests := []struct {
		name       string
		statements []string
		acceptRisk bool
		want       []string
	}{
		{name: "by position", statements: []string{unsure, fixed}, want: []string{"fixed */web"}},
		{name: "a retraction", statements: []string{fixed, unsure}},
		{
			name:       "by time",
			statements: []string{fixed, statement("under_investigation", web, earlier)},
			want:       []string{"fixed */web"},
		},
		{name: "under an alias", statements: []string{fixed, statement("under_investigation", web, byAlias)}},
		{name: "an invalid retraction", statements: []string{fixed, statement("affected", web)}},
		{
			name:       "a retraction of a part",
			statements: []string{fixed, statement("under_investigation", product("pkg:oci/web", log4j))},
		},
		{
			name:       "a retraction that cannot be expressed",
			statements: []string{fixed, statement("under_investigation", product("pkg:oci/web?arch=arm64"))},
		},
		{
			name:       "another product",
			statements: []string{fixed, statement("under_investigation", product("pkg:oci/api?arch=arm64"))},
			want:       []string{"fixed */web"},
		},
		{
			name:       "an accepted risk",
			statements: []string{fixed, unsure},
			acceptRisk: true,
			want:       []string{"under_investigation */web"},
		},
	}
	first, _ := mustImport(t, document(fixed), options)
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			options := options
			options.AcceptRisk = tt.acceptRisk
			imported, got := mustImport(t, document(tt.statements...), options)
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Fatalf("exceptions (-want +got):\n%s", diff)
			}

			// The exception of the first import is either updated or withdrawn.
			name := first.Exceptions[0].Name
			withdrawn := imported.TakesBack(first.Exceptions[0])
			if updated := got != nil && imported.Exceptions[0].Name == name; updated == withdrawn {
				t.Errorf("%s: updated is %t, and withdrawn is %t", name, updated, withdrawn)
			}
		})
	}
}

func TestALaterDocumentTakesBackWhatItOverlaps(t *testing.T) {
	const (
		action = `"action_statement": "Upgrade."`
		ghsa   = `"vulnerability": {"name": "GHSA-aaaa-bbbb-cccc"}`
		both   = `"vulnerability": {"name": "GHSA-aaaa-bbbb-cccc", "aliases": ["cve-2026-1"]}`
	)
	web, part := product("pkg:oci/web"), product("pkg:oci/web?tag=1", log4j)
	fixed, affected := statement("fixed", part), statement("affected", web, action)
	for _, tc := range []struct {
		name, first, second string
		acceptRisk, want    bool
	}{
		{name: "a wider product", first: fixed, second: affected, want: true},
		{name: "a narrower one", first: statement("fixed", web), second: statement("affected", part, action), want: true},
		{name: "the package anywhere", first: fixed, second: statement("affected", product(log4j), action), want: true},
		{name: "an alias in the second", first: fixed, second: statement("affected", part, action, both), want: true},
		{name: "an alias in the first", first: statement("fixed", part, both), second: affected, want: true},
		{name: "an accepted risk", first: fixed, second: affected, acceptRisk: true, want: true},
		{name: "two accepted risks", first: statement("affected", part, action), second: affected, acceptRisk: true},
		{name: "another advisory", first: fixed, second: statement("affected", web, action, ghsa)},
		{name: "another image", first: fixed, second: statement("affected", product("pkg:oci/api"), action)},
		{name: "another package", first: fixed, second: statement("affected", product("pkg:npm/lodash"), action)},
		{name: "a replaced warning", first: fixed, second: affected + "," + statement("fixed", web)},
		{name: "cleared again", first: fixed, second: affected + "," + fixed},
	} {
		t.Run(tc.name, func(t *testing.T) {
			options := options
			options.AcceptRisk = tc.acceptRisk
			first, _ := mustImport(t, document(tc.first), options)
			second, _ := mustImport(t, document(tc.second), options)
			existing := first.Exceptions[0]
			if got := second.TakesBack(existing); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
			if existing.Annotations = nil; second.TakesBack(existing) {
				t.Error("it takes back an exception that no import made")
			}
		})
	}
}

func TestABadDocumentIsRefusedWithItsCause(t *testing.T) {
	many := strings.Repeat(product(log4j)+",", maxAssertions) + product(log4j)
	for want, data := range map[string][]byte{
		"not an OpenVEX document: invalid character": []byte("<html>"),
		"its @context is not":                        []byte(`{"bomFormat": "CycloneDX"}`),
		"only OpenVEX 0.2.0":                         []byte(`{"@context": "https://openvex.dev/ns", "version": "1"}`),
		"invalid OpenVEX document":                   document(`{"products": 1}`),
		"no statements":                              document(),
		"larger than 8 MiB":                          make([]byte, MaxSize+1),
		"more than 5000":                             document(statement("fixed", many)),
	} {
		if _, err := Import(data, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
