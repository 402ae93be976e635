package osv_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/anchore/packageurl-go"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln/osv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// entry returns an element of "affected". events is a range, such as "introduced=0 fixed=1.2".
func entry(ecosystem, name, events string) string {
	var list []string
	for event := range strings.FieldsSeq(events) {
		kind, version, _ := strings.Cut(event, "=")
		list = append(list, fmt.Sprintf("{%q: %q}", kind, version))
	}
	return entryWith(ecosystem, name, `"ranges": [{"type": "ECOSYSTEM", "events": [`+strings.Join(list, ",")+`]}]`)
}

func entryWith(ecosystem, name, fields string) string {
	return fmt.Sprintf(`{"package": {"ecosystem": %q, "name": %q}, %s}`, ecosystem, name, fields)
}

func parse(t *testing.T, entries ...string) *osv.Record {
	t.Helper()
	return testenv.Must(osv.Parse([]byte(`{"id": "TEST-1", "affected": [` + strings.Join(entries, ",") + `]}`)))(t)
}

// evaluate returns "no", "gap", or "yes" or "maybe" with the fix. It finds the package as the catalog does, by key.
func evaluate(t *testing.T, record *osv.Record, purlText string) string {
	t.Helper()
	purl := testenv.Must(packageurl.FromString(purlText))(t)
	p := sbom.Package{Name: purl.Name, Version: purl.Version, PURL: purlText, Group: purl.Namespace}
	if purl.Type == "golang" && purl.Namespace != "" {
		p.Name = purl.Namespace + "/" + purl.Name
	}
	if !slices.ContainsFunc(match.Keys(p), func(key string) bool { return slices.Contains(record.Keys(), key) }) {
		return "no"
	}

	outcome := testenv.Must(record.Evaluate(t.Context(), p))(t)
	fix := strings.Join(append([]string{string(outcome.Fix.State)}, outcome.Fix.Versions...), " ")
	switch {
	case outcome.Uncertain:
		return "maybe " + fix
	case outcome.Affected:
		return "yes " + fix
	case outcome.Gap != "":
		return "gap"
	}
	return "no"
}

func assertOutcomes(t *testing.T, record *osv.Record, wantByPURL map[string]string) {
	t.Helper()
	for purl, want := range wantByPURL {
		if got := evaluate(t, record, "pkg:"+purl); got != want {
			t.Errorf("%s: got %q, want %q", purl, got, want)
		}
	}
}

func TestARecordAffectsTheVersionsThatItNames(t *testing.T) {
	const commits = `{"type": "GIT", "events": [{"introduced": "0"}, {"fixed": "5d4384ee4fb2"}]}`
	type want = map[string]string
	for name, tc := range map[string]struct {
		entries []string
		want    want
	}{
		"events in any order": {
			[]string{entry("npm", "a", "fixed=2.10.0 introduced=2.0.0 fixed=1.2.0 introduced=0 introduced=3.0.0")},
			want{
				"npm/a@0.1.0": "yes fixed 1.2.0", "npm/a@1.2.0": "no", "npm/a@2.0.0-rc1": "no", "npm/a@2.0.0": "yes fixed 2.10.0",
				"npm/a@2.9.0": "yes fixed 2.10.0", "npm/a@2.10.0": "no", "npm/a@4.0.0": "yes not-fixed",
				"npm/a@UNKNOWN": "maybe not-fixed", "pypi/a@0.1.0": "no", "npm/%40scope/a@0.1.0": "no",
				"generic/a@0.1.0": "maybe fixed 1.2.0",
			},
		},
		"intervals that touch or overlap": {
			[]string{
				entry("npm", "a", "introduced=1.0.0 fixed=2.0.0 introduced=2.0.0 fixed=4.0.0 introduced=3.0.0 fixed=5.0.0"),
			},
			want{"npm/a@2.0.0": "yes fixed 5.0.0", "npm/a@4.5.0": "yes fixed 5.0.0", "npm/a@5.0.0": "no"},
		},
		"a last affected version": {
			[]string{entry("PyPI", "My_Lib", "introduced=2.0 last_affected=2.0")},
			want{"pypi/my-lib@2.0.0": "yes unknown", "pypi/my-lib@2.0%2Bcpu": "yes unknown", "pypi/my-lib@2.0.1": "no"},
		},
		"a list": {
			[]string{entryWith("PyPI", "a", `"versions": ["2.0", "latest"]`)},
			want{"pypi/a@2.0.0": "yes unknown", "pypi/a@2.0.1": "no", "pypi/a@UNKNOWN": "maybe unknown"},
		},
		"every version of a malicious package": {
			[]string{entry("npm", "@scope/a", "introduced=0")},
			want{"npm/%40scope/a@UNKNOWN": "yes not-fixed", "npm/a@1.0.0": "no"},
		},
		"Maven": {
			[]string{entry("Maven", "org.test:core", "introduced=2.0-beta9 fixed=2.15.0")},
			want{
				"maven/org.test/core@2.0": "yes fixed 2.15.0", "maven/org.test/core@2.0-beta8": "no", "maven/other/core@2.1": "no",
			},
		},
		"Go": {
			[]string{entry("Go", "stdlib", "introduced=1.21.0-0 fixed=1.21.3"), entry("Go", "go.test/m", "introduced=0")},
			want{
				"golang/stdlib@go1.21rc2": "yes fixed 1.21.3", "golang/stdlib@1.21.3": "no",
				"golang/go.test/m@v1.0.0": "yes not-fixed", "golang/go.test/m/v2@v2.0.0": "maybe not-fixed",
			},
		},
		"Go import paths": {
			[]string{
				entry("Go", "golang.org/x/net/http2", "introduced=0 fixed=0.17.0"),
				entry("Go", "net/http", "introduced=1.21.0 fixed=1.21.3"), entry("Go", "syscall", "introduced=0 fixed=1.19.1"),
			},
			want{
				"golang/golang.org/x/net@v0.16.0": "maybe fixed 0.17.0", "golang/golang.org/x/net@v0.17.0": "no",
				"golang/stdlib@go1.21.2": "maybe fixed 1.21.3", "golang/stdlib@go1.19": "maybe fixed 1.19.1",
				"golang/stdlib@go1.21.3": "no", "golang/golang.org/x/text@v0.1.0": "no",
			},
		},
		"a native gem": {
			[]string{entry("RubyGems", "a", "introduced=1.13.0 fixed=1.14.0")},
			want{"gem/a@1.13.0-x86_64-linux": "yes fixed 1.14.0", "gem/a@1.14.0-x86_64-linux": "no"},
		},
		"a source package in each release": {
			[]string{
				entry("Debian:11", "ssl", "introduced=0 fixed=1.1.1w-1"), entry("Debian:12", "ssl", "introduced=0 fixed=3.0.13-1"),
			},
			want{
				"deb/debian/libssl@3.0.13-1~deb12u1?upstream=ssl&distro=debian-12.5": "yes fixed 3.0.13-1",
				"deb/debian/libssl@1.1.1w-1?upstream=ssl&distro=debian-11":           "no",
				"deb/debian/libssl@9-1?upstream=ssl%403.0.1-1&distro=debian-12":      "yes fixed 3.0.13-1",
				"deb/debian/ssl@3.0.1-1?distro=bookworm":                             "maybe fixed 3.0.13-1",
				"deb/debian/ssl@1.0.1-1?distro=debian-10":                            "gap",
				"deb/ubuntu/ssl@3.0.1-1?distro=ubuntu-22.04":                         "gap",
			},
		},
		"another package manager": {
			[]string{entry("Debian:12", "openssl", "introduced=0 fixed=3.0.13-1"), entry("npm", "zlib", "introduced=0")},
			want{
				"apk/alpine/libssl3@3.1.4-r4?upstream=openssl&distro=alpine-3.19.1": "gap",
				"rpm/redhat/openssl@3.0.7-24?distro=rhel-9.3":                       "gap",
				"rpm/openssl-libs@3.0.7-24?upstream=openssl-3.0.7-24.src.rpm":       "gap",
				"gem/openssl@3.0.0": "no", "apk/alpine/zlib@1.3-r0": "no",
			},
		},
		"Alpine": {
			[]string{entry("Alpine:v3.1", "ssl", "introduced=0 fixed=3.1.4-r5")},
			want{
				"apk/alpine/ssl@3.1.4-r4?distro=alpine-3.1.2": "yes fixed 3.1.4-r5", "apk/alpine/ssl@1-r0?distro=3.18.4": "gap",
			},
		},
		"an RPM's epoch is left out": {
			[]string{entry("SUSE:Linux Enterprise Server 15 SP5", "ssl", "introduced=0 fixed=3.0.7-25")},
			want{
				"rpm/sles/ssl@1:3.0.7-24?distro=sles-15.5": "yes fixed 3.0.7-25", "rpm/sles/ssl@1:3.0.7-25?distro=sles-15.5": "no",
			},
		},
		"commits": {
			[]string{
				entryWith("npm", "a", `"versions": ["1.0.0"], "ranges": [`+commits+`]`),
				entryWith("npm", "b", `"ranges": [`+commits+`, {"type": "SEMVER", "events": [{"introduced": 0}, {"fixed": 2}]}]`),
			},
			want{"npm/a@1.0.0": "yes unknown", "npm/a@2.0.0": "gap", "npm/b@1.0.0": "yes fixed 2", "npm/b@2.0.0": "no"},
		},
		"ranges that cannot be evaluated": {
			[]string{
				entry("npm", "a", "introduced=0 fixed=soon"), entry("npm", "b", "fixed=2.0.0"), entry("npm", "c", ""),
				entry("npm", "d", "introduced=0 fxed=1.0.0"), entryWith("npm", "e", `"ranges": [{"type": "NEW"}]`),
				entryWith("npm", "f", `"versions": []`),
			},
			want{
				"npm/a@3": "gap", "npm/b@1": "gap", "npm/c@1": "gap",
				"npm/d@3": "gap", "npm/e@1": "gap", "npm/f@1": "gap",
			},
		},
	} {
		t.Run(name, func(t *testing.T) { assertOutcomes(t, parse(t, tc.entries...), tc.want) })
	}
}

func TestPartsThatCouldMeanAnyPackageAreReported(t *testing.T) {
	record := parse(t,
		entry("Linux", "Kernel", "introduced=0"), entry("npm", "*", "introduced=0"), "{}", entry("npm", "a", ""))
	if got := record.Unsupported(); len(got) != 3 || !strings.Contains(got[0], `"Linux"`) {
		t.Errorf("got %q, want three sentences, the first of which names the ecosystem", got)
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	withEntry := func(text string) string { return `{"id": "A-1", "affected": [` + text + `]}` }
	var deepPaths []string
	for i := range 300 {
		deepPaths = append(deepPaths, entry("Go", fmt.Sprint(i, ".test", strings.Repeat("/a", 200)), ""))
	}
	for want, data := range map[string]string{
		"and enclosing modules":            withEntry(strings.Join(deepPaths, ",")),
		"unexpected end":                   "",
		"a record cannot be a JSON array":  "[]",
		"after top-level value":            "{} {}",
		"needs an id":                      `{"bomFormat": "CycloneDX"}`,
		"affected cannot be a JSON object": `{"id": "A-1", "affected": {}}`,
		"lists no affected package":        `{"id": "A-1"}`,
		"was withdrawn":                    `{"id": "A-1", "withdrawn": "2026-01-01T00:00:00Z"}`,
		"2.1 is not a string":              withEntry(`{"versions": [2.1]}`),
		"longer than 512 bytes":            withEntry(`{"versions": ["` + strings.Repeat("1", 513) + `"]}`),
		"more than 10000":                  withEntry(entry("npm", "a", strings.Repeat("introduced=0 ", 10_001))),
		"larger than 4 MiB":                strings.Repeat(" ", osv.MaxSize+1),
	} {
		if _, err := osv.Parse([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestEvaluationStopsWhenItIsCancelledOrTakesTooMuch(t *testing.T) {
	p := sbom.Package{Name: "a", Version: "1", PURL: "pkg:npm/a@1"}
	record := parse(t, entryWith("npm", "a", `"versions": [`+strings.Repeat("1,", 300_000)+`1]`))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := record.Evaluate(cancelled, p); err == nil {
		t.Error("a cancelled evaluation went on")
	}

	var err error
	for range 3 {
		_, err = record.Evaluate(t.Context(), p)
	}
	if err == nil || !strings.Contains(err.Error(), "comparisons") {
		t.Errorf("got %v, want the limit of comparisons", err)
	}
}

func TestSeverityComesFromAWordOrAVector(t *testing.T) {
	const vector = `"severity": [{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:C/C:H/I:H/A:H"}]`
	for fields, want := range map[string]catalogapi.Severity{
		vector: catalogapi.SeverityCritical,
		vector + `, "database_specific": {"severity": "MODERATE"}`: catalogapi.SeverityMedium,
		`"severity": [{"type": "Ubuntu", "score": "low"}]`:         catalogapi.SeverityLow,
		`"database_specific": {"severity": 7}`:                     catalogapi.SeverityUnknown,
	} {
		record := testenv.Must(osv.Parse([]byte(`{"id": "A-1", "affected": [{}], ` + fields + `}`)))(t)
		if got := record.Advisory.Severity; got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestPublishedRecordsCanBeEvaluated(t *testing.T) {
	dir := os.Getenv("ADVISORY_DIR")
	if dir == "" {
		t.Skip("set $ADVISORY_DIR to a directory of published advisories")
	}
	records := map[string]*osv.Record{}
	for _, pattern := range []string{"ghsa/*.json", "osv/*.json", "govulndb/*.json", "pypa/*/*.yaml"} {
		for _, path := range testenv.Must(filepath.Glob(filepath.Join(dir, pattern)))(t) {
			data := testenv.Must(os.ReadFile(path))(t)
			if strings.HasSuffix(path, ".yaml") {
				data = testenv.Must(yaml.YAMLToJSON(data))(t)
			}
			record, err := osv.Parse(data)
			switch {
			case err != nil && !strings.Contains(err.Error(), "withdrawn"):
				t.Errorf("%s: %v", path, err)
			case err == nil && len(record.Unsupported()) > 0:
				t.Errorf("%s: %q", path, record.Unsupported())
			case err == nil:
				records[record.Advisory.ID] = record
			}
		}
	}

	const log4j = "maven/org.apache.logging.log4j/log4j-core@"
	for id, want := range map[string]map[string]string{
		"GHSA-jfh8-c2jp-5v3q": {
			log4j + "2.14.1": "yes fixed 2.15.0", log4j + "2.12.1": "yes fixed 2.12.2", log4j + "2.12.2": "no",
		},
		"GHSA-35jh-r3h4-6jhm": {"npm/lodash@4.17.20": "yes fixed 4.17.21", "npm/lodash@4.17.21": "no"},
		"GO-2023-2102":        {"golang/golang.org/x/net@v0.16.0": "yes fixed 0.17.0", "golang/stdlib@go1.20.10": "no"},
		"PYSEC-2023-74":       {"pypi/requests@2.30.0": "yes fixed 2.31.0", "pypi/requests@2.31.0": "no"},
	} {
		if records[id] == nil {
			t.Fatalf("%s has no %s", dir, id)
		}
		assertOutcomes(t, records[id], want)
	}
}
