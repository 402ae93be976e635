package database

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// contentAsXZ is what `xz -9` makes of the content below.
const contentAsXZ = "" +
	"/Td6WFoAAAFpIt42AgAhARwAAAAQz1jMAQAZU1FMaXRlIGZvcm1hdCAzACBhbmQgcGFnZXMAAAB7Sk7XAAEuGn1F49aQQpkNAQAAAAABWVo="

func TestOnlyTheDatabaseIsUnpacked(t *testing.T) {
	const limit = 64 << 10
	content := []byte("SQLite format 3\x00 and pages")
	db := entry{name: "vulnerability.db", content: content}
	large := make([]byte, limit+1)

	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	testenv.Must(w.Write(tarOf(t, db)))(t)
	testenv.Check(t, w.Close())
	badTrailer := slices.Clone(gzipped.Bytes())
	badTrailer[len(badTrailer)-5]++
	// A frame with one raw block, whose header gives the size of its window as a power of two.
	withWindow := func(log2 byte) []byte {
		return append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (log2 - 10) << 3, byte(len(content))<<3 | 1, 0, 0}, content...)
	}

	for _, tc := range []struct {
		name    string
		archive []byte
		err     string
	}{
		{name: "tar.zst", archive: zstdOf(tarOf(t, db, entry{name: "import.json"}))},
		{name: "tar.gz", archive: gzipped.Bytes()},
		{name: "xz", archive: testenv.Must(base64.StdEncoding.DecodeString(contentAsXZ))(t)},
		{name: "tar of a directory", archive: tarOf(t, entry{name: "./6/vulnerability.db", content: content})},
		{name: "not packed", archive: content},
		{name: "the window of zstd --ultra -22", archive: withWindow(27)},
		{name: "other paths", archive: tarOf(t, entry{name: "../out", content: content}, entry{name: "l", link: ".."}, db)},

		{name: "empty", err: "not a Grype database"},
		{name: "compressed text", archive: zstdOf([]byte("text")), err: "not a Grype database"},
		{name: "compressed twice", archive: zstdOf(zstdOf(content)), err: "not a Grype database"},
		{name: "a link", archive: tarOf(t, entry{name: db.name, link: "other"}), err: "no file vulnerability.db"},
		{name: "two databases", archive: tarOf(t, db, db), err: "more than one"},
		{name: "cut short", archive: tarOf(t, db)[:520], err: "unexpected EOF"},
		{name: "damage after the database", archive: badTrailer, err: "invalid checksum"},
		{name: "a larger window", archive: withWindow(28), err: "window size exceeded"},
		{name: "a large database", archive: tarOf(t, entry{name: db.name, content: large}), err: "limit of 64 KiB"},
		{name: "a large other file", archive: zstdOf(tarOf(t, entry{name: "x", content: large}, db)), err: "limit of"},
		{name: "a large bare file", archive: zstdOf(slices.Concat(content, large)), err: "limit of"},
	} {
		parent := t.TempDir()
		target := filepath.Join(parent, "6", "target")
		testenv.Check(t, os.Mkdir(filepath.Dir(target), 0o700))
		err := unpack(bytes.NewReader(tc.archive), target, limit)
		assertError(t, tc.name, err, tc.err)

		if _, isRefusal := errors.AsType[refusal](err); isRefusal != (err != nil) {
			t.Errorf("%s: %v is not a refusal", tc.name, err)
		}
		if got := testenv.Must(os.ReadFile(target))(t); err == nil && !bytes.Equal(got, content) {
			t.Errorf("%s: unpacked %q", tc.name, got)
		}
		for _, dir := range []string{parent, filepath.Dir(target)} {
			if entries := testenv.Must(os.ReadDir(dir))(t); len(entries) != 1 {
				t.Errorf("%s: wrote %v", tc.name, entries)
			}
		}
	}
}
