package engine

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func expectFailure(t *testing.T, result *vuln.Result, cause string) {
	t.Helper()
	if len(result.Findings) > 0 || len(result.Gaps) != 1 || result.Gaps[0].Kind != catalogapi.GapMatcherError ||
		!strings.Contains(result.Gaps[0].Message, cause) {
		t.Errorf("got %q, want only a matcher's error about %q", summary(result), cause)
	}
}

func TestADistinctPackageIsMatchedOnce(t *testing.T) {
	e := open(t, buildDatabase(t, ownRecords...))
	library := log4j("log4j-core", "2.14.1")

	first := on("debian 12", at("/a.jar", library), at("/b.jar", library)).matchWith(t, e)
	e.database.provider = nil // Matching any package would now fail.
	second := e.Match(t.Context(), bytes.NewReader(on("alpine 3.18", at("/c.jar", library)).record(t)))

	var paths []string
	for _, f := range append(first.Findings, second.Findings...) {
		paths = append(paths, f.Package.Path)
	}
	expect(t, paths, []string{"/a.jar", "/b.jar", "/c.jar"})
}

func TestConcurrentMatchesAgreeWhileTheCacheOverflows(t *testing.T) {
	e := open(t, buildDatabase(t, ownRecords...))
	e.outcomes.limit, e.advisories.limit = 1000, 1000
	var workers sync.WaitGroup
	for _, c := range findingCases {
		record := c.scan.record(t)
		workers.Go(func() {
			for range 3 {
				expect(t, summary(e.Match(t.Context(), bytes.NewReader(record))), c.want)
			}
		})
	}
	workers.Wait()
}

func TestTheCacheIsBoundedAndKeepsWhatIsUsed(t *testing.T) {
	c := newCache[int, int](20 * entryBytes)
	for i := range 1000 {
		c.put(i, i, 0)
		if _, kept := c.get(0); !kept {
			t.Fatalf("the entry in use was dropped at %d", i)
		}
	}
	if size := len(c.young) + len(c.old); size > 20 {
		t.Errorf("it holds %d entries, want at most 20", size)
	}
}

func TestAnUnreadableDocumentIsAGap(t *testing.T) {
	e := open(t, buildDatabase(t, ownRecords...))
	record := string(on("", log4j("log4j-core", "2.14.1")).record(t))
	lost := iotest.ErrReader(errors.New("connection lost"))
	const badMetadata = `{"artifacts":[{"name":"a","metadataType":"rpm-db-entry","metadata":1}]}`
	for cause, document := range map[string]io.Reader{
		"not a JSON object: EOF": strings.NewReader(""),
		"not a JSON object":      strings.NewReader("[]"),
		"not a scan record":      strings.NewReader(`{"kind":"Pod"}`),
		"unexpected EOF":         strings.NewReader(record[:len(record)-20]),
		"connection lost":        io.MultiReader(strings.NewReader(record[:100]), lost),
		`lacks the "artifacts"`:  strings.NewReader(`{"artifactRelationships":[]}`),
		`lacks "bomFormat"`:      strings.NewReader(`{"components":[]}`),
		`metadata of "a"`:        strings.NewReader(badMetadata),
		"more than 250000":       strings.NewReader(`{"artifacts":[` + strings.Repeat("{},", maxRecordEntries) + "{}]}"),
		"panic":                  nil,
	} {
		t.Run(cause, func(t *testing.T) { expectFailure(t, e.Match(t.Context(), document), cause) })
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expectFailure(t, e.Match(cancelled, strings.NewReader(record)), "canceled")
	testenv.Check(t, e.Close())
	expectFailure(t, e.Match(t.Context(), strings.NewReader(record)), "closed")
}

// Grype itself only logs these errors, and reports no finding or one that is not exploited.
func TestADamagedDatabaseIsAGap(t *testing.T) {
	for _, table := range []string{"blobs", "known_exploited_vulnerability_handles", "epss_handles"} {
		t.Run(table, func(t *testing.T) {
			dir := buildDatabase(t, grypedb.Log4Shell()...)
			damage := testenv.Must(sql.Open("sqlite", filepath.Join(dir, "6", "vulnerability.db")))(t)
			testenv.Must(damage.Exec("DROP TABLE " + table))(t)
			testenv.Check(t, damage.Close())

			e := open(t, dir)
			for range 2 {
				expectFailure(t, on("", log4j("log4j-core", "2.14.1")).matchWith(t, e), "no such table")
			}
		})
	}
}

func TestOpenRefusesWhatIsNotADatabase(t *testing.T) {
	dir := t.TempDir()
	if _, err := Open(dir); err == nil {
		t.Error("an empty directory was opened")
	}
	testenv.Check(t, os.Mkdir(filepath.Join(dir, "6"), 0o755))
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "6", "vulnerability.db"), []byte("not SQLite"), 0o644))
	if _, err := Open(dir); err == nil {
		t.Error("a text file was opened")
	}
}

func TestGapsAreLimited(t *testing.T) {
	var image scan
	for i := range 100 {
		image.packages = append(image.packages, newPackage(syftpkg.BinaryPkg, fmt.Sprint("tool", i), "1", nil))
	}
	got := summary(image.matchWith(t, open(t, buildDatabase(t, grypedb.Log4Shell()...))))
	expect(t, got[maxGapsOfKind:], []string{"SBOMIncomplete: Further packages could not be matched either."})
}

func TestVersionsNameTheGrypeAndSyftInUse(t *testing.T) {
	goMod := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "go.mod")))(t)
	if !bytes.Contains(goMod, []byte("github.com/anchore/grype "+grypeVersion)) {
		t.Error("update grypeVersion, and check matchers.go, metadata.go and storedRelease against the new Grype")
	}
	if !bytes.Contains(goMod, []byte("github.com/anchore/syft "+syftVersion)) {
		t.Error("update syftVersion")
	}
}

// recordOf400Packages has 200 findings in the engine's database.
func recordOf400Packages(b *testing.B) (*Engine, []byte) {
	image := on("debian 12")
	var installed []grypedb.Installed
	for i := range 400 {
		name := fmt.Sprint("library", i)
		cpes := strings.Fields(strings.Repeat("vendor:"+name+":1.0.0 ", 10))
		p, advised := newPackage(syftpkg.NpmPkg, name, "1.0.0", nil, cpes...), grypedb.Installed{Ecosystem: "npm"}
		if i < 100 {
			p.Type, p.Metadata, advised.Ecosystem = syftpkg.DebPkg, syftpkg.DpkgDBEntry{}, "debian"
		}
		image.packages = append(image.packages, p)
		if i%4 == 0 {
			advised.Name, advised.Past, advised.Fixed = name, 10, []string{"1.1.0", "1.2.0"}
			installed = append(installed, advised)
		}
	}
	dir := b.TempDir()
	testenv.Check(b, grypedb.BuildSeq(dir, time.Now(), grypedb.Realistic(0.01, installed)))
	return open(b, dir), image.record(b)
}

func emptyCaches(e *Engine) {
	e.outcomes = newCache[subjectKey, *outcome](outcomeCacheBytes)
	e.advisories = newCache[advisoryKey, *catalogapi.Advisory](advisoryCacheBytes)
}

func BenchmarkRecordOf400Packages(b *testing.B) {
	e, record := recordOf400Packages(b)
	match := func(b *testing.B) { expect(b, len(e.Match(b.Context(), bytes.NewReader(record)).Findings), 200) }

	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			emptyCaches(e)
			match(b)
		}
	})
	b.Run("warm", func(b *testing.B) {
		match(b)
		for b.Loop() {
			match(b)
		}
	})
}
