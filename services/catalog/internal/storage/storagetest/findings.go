package storagetest

import (
	"math"
	"testing"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

func testState(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	expect(t, "a value that is not set", []byte{})(db.Value(ctx, "a"))
	check(t, db.SetValue(ctx, "a", []byte("old")))
	check(t, db.SetValue(ctx, "a", []byte("new\x00")))
	check(t, db.SetValue(ctx, "b", []byte("other")))
	expect(t, "the value", []byte("new\x00"))(open().Value(ctx, "a"))
}

func testFindings(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	low, high := storage.Row{ID: math.MinInt64 + 1, Data: []byte("l")}, storage.Row{ID: math.MaxInt64, Data: []byte("h")}
	data := []byte("\x00\xff")
	check(t, db.ChangeFindings(ctx, storage.FindingsChange{
		Advisories: []storage.Row{{ID: low.ID, Data: []byte("old")}, high},
		Findings:   []storage.Row{low, high},
		Reports:    []storage.Report{{Checksum: "a", DatabaseID: "one", Data: data}, {Checksum: "b", Data: data}},
	}))
	check(t, db.ChangeFindings(ctx, storage.FindingsChange{
		Advisories:        []storage.Row{low},
		Reports:           []storage.Report{{Checksum: "a", DatabaseID: "two"}},
		DeletedAdvisories: []storage.FindingID{high.ID},
		DeletedFindings:   []storage.FindingID{low.ID},
		DeletedReports:    []string{"b"},
	}))

	var read []any
	err := open().ReadFindings(ctx, storage.FindingsReader{
		Advisory: func(row storage.Row) { read = append(read, "advisory", row) },
		Finding:  func(row storage.Row) { read = append(read, "finding", row) },
		Report:   func(report storage.Report) { read = append(read, report) },
	})
	want := []any{"advisory", low, "finding", high, storage.Report{Checksum: "a", DatabaseID: "two", Data: data}}
	expect(t, "rows", want)(read, err)
}

func testFirstSeen(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	check(t, db.MergeSBOMs(ctx, newSBOM("old", "team/one"), newSBOM("new", "team/one"), newSBOM("other", "team/two")))
	change := storage.FindingsChange{DeletedReports: []string{"old"}}
	for _, checksum := range []string{"old", "new", "other", "unlinked"} {
		change.FirstSeen = append(change.FirstSeen, storage.FirstSeen{Checksum: checksum, Data: []byte(checksum)})
	}
	check(t, db.ChangeFindings(ctx, change))

	histories := func(checksum string) (texts []string, err error) {
		stored, err := db.FirstSeen(ctx, checksum)
		for _, data := range stored {
			texts = append(texts, string(data))
		}
		return texts, err
	}
	expect(t, "the histories of an image in a scan", []string{"new", "old"})(histories("new"))
	expect(t, "the history of an SBOM without an image", []string{"unlinked"})(histories("unlinked"))
	check(t, db.DeleteSBOM(ctx, "old"))
	expect(t, "the history of a deleted SBOM", []string{})(histories("old"))
}

func testAnnouncements(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	kept := storage.Announcement{Namespace: "a", Key: "CVE-1", Data: []byte("{}")}
	check(t, db.Announce(ctx, storage.AnnouncementsChange{
		Announcements: []storage.Announcement{kept, {Namespace: "b", Key: kept.Key, Data: kept.Data}},
		Events:        [][]byte{[]byte("first"), []byte("second"), []byte("third")},
	}))
	check(t, db.Announce(ctx, storage.AnnouncementsChange{
		Announcements: []storage.Announcement{{Namespace: "b", Key: kept.Key}},
	}))

	db = open()
	expect(t, "announcements", []storage.Announcement{kept})(db.Announced(ctx))
	var last int64
	take := func(limit int) (text string, err error) {
		events, err := db.Outbox(ctx, limit)
		for _, event := range events {
			if event.Sequence <= last {
				t.Errorf("the sequence number %d follows %d", event.Sequence, last)
			}
			text, last = text+string(event.Data)+" ", event.Sequence
		}
		check(t, db.DeleteEvents(ctx, last))
		return text, err
	}
	expect(t, "the oldest events", "first second ")(take(2))
	expect(t, "the other events", "third ")(take(9))
	check(t, db.Announce(ctx, storage.AnnouncementsChange{Events: [][]byte{[]byte("fourth")}}))
	expect(t, "a later event", "fourth ")(take(9))
}
