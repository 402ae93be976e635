package storagetest

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// newSBOM returns an SBOM that each scan has uploaded and recorded for the same image.
func newSBOM(checksum string, scans ...string) storage.SBOM {
	row := storage.SBOM{Checksum: checksum, Format: "cyclonedx-json", StoredAt: monday, Recorded: true}
	for _, scan := range scans {
		row.Uploads = append(row.Uploads, storage.Upload{TokenID: "token of " + scan, Scan: scan})
		row.Images = append(row.Images, storage.Image{Digest: "sha256:1", Platform: "linux/amd64", Scan: scan})
	}
	return row
}

func testMerge(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	later := newSBOM("a", "team/two")
	later.Recorded, later.StoredAt, later.Format = false, monday.Add(time.Hour), "spdx-3-json"
	check(t, db.MergeSBOMs(ctx, newSBOM("b"), newSBOM("a", "team/one")))
	check(t, db.MergeSBOMs(ctx, later, later))

	db = open()
	expect(t, "SBOMs", []storage.SBOM{newSBOM("a", "team/one", "team/two"), newSBOM("b")})(db.ListSBOMs(ctx))
	expect(t, "uploads", []string{"a"})(db.UploadedWith(ctx, "token of team/two"))
}

func testUnused(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	unused, used := newSBOM("a"), newSBOM("b")
	check(t, db.MergeSBOMs(ctx, unused, used))
	check(t, db.MarkUnused(ctx, []string{"a"}, monday))
	check(t, db.MarkUnused(ctx, []string{"a"}, monday.Add(time.Hour)))
	unused.UnusedSince = monday
	expect(t, "SBOMs", []storage.SBOM{unused, used})(db.ListSBOMs(ctx))

	check(t, db.MergeSBOMs(ctx, unused))
	expect(t, "the merged SBOM", newSBOM("a"))(db.SBOM(ctx, "a"))
}

func testDeleteSBOM(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	check(t, db.MergeSBOMs(ctx, newSBOM("a", "team/one"), newSBOM("b", "team/one")))
	check(t, db.DeleteSBOM(ctx, "a"))
	expect(t, "SBOMs", []storage.SBOM{newSBOM("b", "team/one")})(db.ListSBOMs(ctx))
	expect(t, "uploads", []string{"b"})(db.UploadedWith(ctx, "token of team/one"))

	check(t, db.DeleteSBOM(ctx, "b"))
	check(t, db.MergeSBOMs(ctx, newSBOM("b")))
	expect(t, "an SBOM that is stored again", newSBOM("b"))(db.SBOM(ctx, "b"))
}

func testConcurrentWrites(t *testing.T, open func() storage.Database) {
	db, ctx := open(), t.Context()
	var (
		group errgroup.Group
		scans []string
	)
	for i := range 8 {
		scan := fmt.Sprint("team/", i)
		scans = append(scans, scan)
		group.Go(func() error { return db.MergeSBOMs(ctx, newSBOM("a", scan)) })
	}
	check(t, group.Wait())
	expect(t, "SBOM", newSBOM("a", scans...))(db.SBOM(ctx, "a"))
}
