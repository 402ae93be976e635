package database

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v6 "github.com/anchore/grype/grype/db/v6"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
)

func TestEachPublishedDatabaseIsIndexedAndReplacesTheLast(t *testing.T) {
	t.Parallel()
	site := t.TempDir()
	server := httptest.NewServer(http.StripPrefix("/databases", http.FileServer(http.Dir(site))))
	t.Cleanup(server.Close)
	m := startMatcher(t, Options{URL: server.URL + "/databases/"}, newStandInCatalog())
	m.await(t, time.Time{}, "updating from "+server.URL+"/databases/: reading latest.json: the server answered 404")

	testenv.Must(grypedb.Publish(site, monday, grypedb.Log4Shell()...))(t)
	first := m.await(t, monday, "").Database
	testenv.Must(grypedb.Publish(site, tuesday, append(grypedb.Unrelated(), grypedb.Sample())...))(t)
	second := m.await(t, tuesday, "").Database
	if first.ID == second.ID || first.Sample || !second.Sample || first.NoKEV || !second.NoKEV ||
		second.Source != server.URL+"/databases/" {
		t.Errorf("got %+v, and then %+v", first, second)
	}

	m.assertOnlyTheDatabaseInUseIsLeft(t)
	db := testenv.Must(v6.NewLowLevelDB(filepath.Join(m.current.dir, "6", "vulnerability.db"), false, false, false))(t)
	defer testenv.Must(db.DB())(t).Close()
	if len(testenv.Must(db.Migrator().GetIndexes(&v6.AffectedPackageHandle{}))(t)) == 0 {
		t.Error("the database has no indexes")
	}
}

func TestABadUpdateLeavesTheLastGoodDatabase(t *testing.T) {
	t.Parallel()
	mirror, catalog := startMirror(t), newStandInCatalog()
	good, next := archiveOf(t, tuesday), archiveOf(t, wednesday)
	mirror.publish(tuesday, good)
	m := startMatcher(t, Options{URL: mirror.URL}, catalog)
	m.await(t, tuesday, "")

	listing := listingOf(wednesday, next)
	whole := func(archive []byte) *publication { return &publication{listingOf(wednesday, archive), serve(archive)} }
	claiming := func(size int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(size))
			_, _ = w.Write(next[:100])
		}
	}
	damaged := databaseFile(t, wednesday)
	copy(damaged[len(damaged)-4096:], bytes.Repeat([]byte{0xff}, 4096))

	for problem, published := range map[string]*publication{
		"it was cut short":              {listing, claiming(len(next))},
		"larger than the limit of 1":    {listing, claiming(2 << 30)},
		"does not match its checksum":   {listing, serve(next[:len(next)-1])},
		"archive: the server answered":  {listing, http.NotFound},
		"unable to parse":               {"<html>Please sign in</html>", nil},
		"names no archive":              {"{}", nil},
		"no SHA-256 checksum":           {strings.Replace(listing, "sha256:", "md5:", 1), nil},
		"it has schema 7":               {strings.Replace(listing, "v6.1.3", "v7.0.0", 1), nil},
		"built at 2025-01-06":           {listingOf(monday, next), nil},
		"built at 2025-01-05":           whole(archiveOf(t, monday.AddDate(0, 0, -1))),
		"unpacking it: unexpected EOF":  whole(next[:len(next)/2]),
		"it is damaged":                 whole(zstdOf(damaged)),
		"damaged, or not a database":    whole(tarOf(t, entry{name: "vulnerability.db", content: next})),
		"it has schema 5":               whole(archiveOf(t, wednesday, "UPDATE db_metadata SET model = 5")),
		"not a Grype database of":       whole(archiveOf(t, wednesday, "DROP TABLE db_metadata")),
		"it is empty":                   whole(archiveOf(t, wednesday, "DELETE FROM affected_package_handles")),
		"it was built in the future":    whole(archiveOf(t, time.Now().AddDate(1, 0, 0))),
		"may get no more updates: upgr": {strings.Replace(listingOf(tuesday, good), "active", "eol", 1), nil},
	} {
		mirror.published.Store(published)
		m.await(t, tuesday, problem)
	}
	catalog.awaitSaved(t, good)

	m.rejects.Store(true)
	mirror.publish(wednesday, next)
	m.await(t, tuesday, "the engine cannot open it")
	m.rejects.Store(false)
	m.await(t, wednesday, "")
	catalog.awaitSaved(t, next)
	if uses := m.uses.Load(); uses != 2 {
		t.Errorf("%d databases were used, want 2", uses)
	}
	m.assertOnlyTheDatabaseInUseIsLeft(t)
}

func TestAnArchiveIsDownloadedOnceWhetherItIsUsedOrRefused(t *testing.T) {
	t.Parallel()
	mirror := startMirror(t)
	mirror.publish(monday, archiveOf(t, monday))
	m := startMatcher(t, Options{URL: mirror.URL + "/v6/latest.json"}, newStandInCatalog())
	m.await(t, monday, "")
	mirror.awaitChecks(t)

	mirror.publish(tuesday, []byte("not an archive"))
	mirror.awaitChecks(t)
	mirror.awaitChecks(t)
	m.await(t, monday, "it is not a Grype database")
	if downloads := mirror.downloads.Load(); downloads != 2 {
		t.Errorf("got %d downloads, want 2", downloads)
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(http.ResponseWriter){
		"before the response": func(http.ResponseWriter) {},
		"in the archive": func(w http.ResponseWriter) {
			_, _ = w.Write([]byte("the start"))
			_ = http.NewResponseController(w).Flush()
		},
	} {
		t.Run(name, func(t *testing.T) {
			mirror := startMirror(t)
			mirror.published.Store(&publication{listingOf(monday, nil), func(w http.ResponseWriter, r *http.Request) {
				start(w)
				<-r.Context().Done()
			}})
			impatient := func(u *Updater) { u.client = newHTTPClient(200 * time.Millisecond) }
			m := startMatcher(t, Options{URL: mirror.URL}, newStandInCatalog(), impatient)
			if status := m.await(t, time.Time{}, "downloading"); !strings.Contains(status.Problem, "sent nothing for") {
				t.Errorf("got the problem %q", status.Problem)
			}
		})
	}
}

func TestWhichDatabaseReplacesWhich(t *testing.T) {
	full := func(built time.Time) *description { return &description{built: built} }
	sample := func(built time.Time) *description { return &description{built: built, sample: true} }
	for _, tc := range []struct {
		name          string
		current, next *description
		imported      bool
		err           string
	}{
		{name: "the first", next: full(monday)},
		{name: "a newer one", current: full(monday), next: full(tuesday)},
		{name: "one as old", current: full(monday), next: full(monday)},
		{name: "an older one", current: full(tuesday), next: full(monday), err: "before the one in use"},
		{name: "an older import", current: full(tuesday), next: full(monday), imported: true},
		{name: "an older one, after a sample", current: sample(tuesday), next: full(monday)},
		{name: "an older sample", current: sample(tuesday), next: sample(monday), err: "before the one in use"},
		{name: "a clock that is a little behind", next: full(wednesday.Add(time.Hour))},
		{name: "an import from the future", next: full(wednesday.Add(2 * time.Hour)), imported: true, err: "future"},
	} {
		assertError(t, tc.name, checkReplacement(tc.current, *tc.next, tc.imported, wednesday), tc.err)
	}
}

func TestAnUnusableDataDirectoryStopsTheMatcher(t *testing.T) {
	file := filepath.Join(secretDir(t, "file", ""), "file")
	u := testenv.Must(New(Options{DataDir: file, UpdateEvery: time.Hour}, newStandInCatalog()))(t)
	assertError(t, "a file", u.Run(context.Background(), nil), "--data-dir")
}
