package database

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
)

func TestARestartedMatcherLoadsTheCatalogsCopyAndDownloadsNothing(t *testing.T) {
	t.Parallel()
	mirror, catalog, archive := startMirror(t), newStandInCatalog(), archiveOf(t, monday)
	mirror.publish(monday, archive)
	options := Options{URL: mirror.URL, DataDir: t.TempDir(), EngineVersion: "1"}
	first := startMatcher(t, options, catalog)
	before := first.await(t, monday, "").Database
	catalog.awaitSaved(t, archive)
	first.stop()

	second := startMatcher(t, options, catalog)
	after := second.await(t, monday, "").Database
	mirror.awaitChecks(t)
	second.assertOnlyTheDatabaseInUseIsLeft(t)
	if *before != *after || mirror.downloads.Load() != 1 || catalog.saves.Load() != 1 {
		t.Errorf("got %+v, then %+v, with %d downloads and %d saves",
			before, after, mirror.downloads.Load(), catalog.saves.Load())
	}

	mirror.Close()
	options.EngineVersion = "2"
	if upgraded := startMatcher(t, options, catalog).await(t, monday, "updating from"); upgraded.Database.ID == before.ID {
		t.Error("a new engine has the same database ID, so nothing would be matched again")
	}
}

func TestAnImportIsUsedOrRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	catalog := newStandInCatalog()
	m := startMatcher(t, Options{}, catalog)
	m.await(t, time.Time{}, "kubectl sbom db import FILE")

	catalog.importFile(t, archiveOf(t, tuesday))
	older := databaseFile(t, monday)
	for range 2 {
		answer := catalog.importFile(t, older)
		if db := m.await(t, monday, "").Database; *answer.Database != *db || db.Source != dbarchive.SourceImported {
			t.Errorf("answered %+v, and uses %+v", answer.Database, db)
		}
	}

	answer := catalog.importFile(t, archiveOf(t, wednesday, "DELETE FROM blobs"))
	if answer.Database != nil || !strings.Contains(answer.Refusal, "it is empty") {
		t.Errorf("answered %+v", answer)
	}
	m.await(t, monday, "")
	if uses, saves := m.uses.Load(), catalog.saves.Load(); uses != 2 || saves != 0 {
		t.Errorf("used %d databases and sent %d back, want 2 and 0", uses, saves)
	}
	m.assertOnlyTheDatabaseInUseIsLeft(t)
}

func TestAMirrorThatLagsDoesNotUndoAnImport(t *testing.T) {
	t.Parallel()
	mirror, catalog := startMirror(t), newStandInCatalog()
	mirror.publish(monday, archiveOf(t, monday))
	first := startMatcher(t, Options{URL: mirror.URL}, catalog)
	first.await(t, monday, "")
	catalog.importFile(t, archiveOf(t, tuesday))
	mirror.awaitChecks(t)
	first.await(t, tuesday, "")
	first.stop()

	catalog.down.Store(true)
	second := startMatcher(t, Options{URL: mirror.URL}, catalog)
	second.await(t, time.Time{}, "asking the catalog for its database: connection refused")
	catalog.down.Store(false)
	mirror.awaitChecks(t)
	second.await(t, tuesday, "")
	if uses := second.uses.Load(); uses != 1 {
		t.Errorf("used %d databases after the restart", uses)
	}
}

func TestASampleIsImportedDuringADownloadAndGivesWayToAnOlderDatabase(t *testing.T) {
	t.Parallel()
	mirror, catalog, archive := startMirror(t), newStandInCatalog(), archiveOf(t, monday)
	started, release := make(chan struct{}, 1), make(chan struct{})
	mirror.published.Store(&publication{listingOf(monday, archive), func(w http.ResponseWriter, r *http.Request) {
		select {
		case started <- struct{}{}:
		default:
		}
		select {
		case <-release:
			http.Error(w, "try again", http.StatusBadGateway)
		case <-r.Context().Done():
		}
	}})
	patient := func(u *Updater) { u.client = newHTTPClient(time.Hour) }
	m := startMatcher(t, Options{URL: mirror.URL}, catalog, patient)
	<-started
	m.await(t, time.Time{}, "the matcher is loading its database")

	if answer := catalog.importFile(t, archiveOf(t, tuesday, markAsSample)); !answer.Database.Sample {
		t.Errorf("answered %+v", answer.Database)
	}
	mirror.publish(monday, archive)
	close(release)
	m.await(t, monday, "")
}

func TestTheCatalogGetsACopyOnceItHasRoomAndAgainIfItLosesIt(t *testing.T) {
	t.Parallel()
	mirror, catalog, archive := startMirror(t), newStandInCatalog(), archiveOf(t, tuesday)
	catalog.put(t, archiveOf(t, monday))
	catalog.full.Store(true)
	mirror.publish(tuesday, archive)
	m := startMatcher(t, Options{URL: mirror.URL}, catalog)
	m.await(t, tuesday, "saving a copy of the database in the catalog: the disk is full")

	catalog.full.Store(false)
	catalog.awaitSaved(t, archive)
	m.await(t, tuesday, "")

	catalog.mu.Lock()
	catalog.state = dbarchive.State{}
	catalog.mu.Unlock()
	catalog.awaitSaved(t, archive)
}

func TestAnUnusableCopyIsReplacedFromTheSource(t *testing.T) {
	t.Parallel()
	for problem, spoil := range map[string]func(*standInCatalog){
		"it is not a Grype database":  func(c *standInCatalog) { c.put(t, []byte("from a later release")) },
		"does not match its checksum": func(c *standInCatalog) { c.put(t, []byte("lost")); clear(c.files) },
	} {
		mirror, catalog, archive := startMirror(t), newStandInCatalog(), archiveOf(t, monday)
		spoil(catalog)
		m := startMatcher(t, Options{URL: mirror.URL}, catalog)
		m.await(t, time.Time{}, problem)
		mirror.publish(monday, archive)
		m.await(t, monday, "")
		catalog.awaitSaved(t, archive)
	}
}

func TestAnotherMatchersCopyIsTakenOnlyIfItIsNotOlder(t *testing.T) {
	t.Parallel()
	catalog, newer := newStandInCatalog(), archiveOf(t, wednesday)
	catalog.put(t, archiveOf(t, tuesday))
	m := startMatcher(t, Options{}, catalog)
	m.await(t, tuesday, "")

	catalog.put(t, newer)
	m.await(t, wednesday, "")
	catalog.put(t, archiveOf(t, monday))
	catalog.awaitSaved(t, newer)
	m.await(t, wednesday, "")
}
