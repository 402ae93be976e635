// Package cache keeps what a scan has read from a layer for other scans, in the catalog or in a directory.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
)

const (
	entrySuffix = ".layer"
	// abandonedAfter is the age at which a partially written file is assumed to have lost its writer.
	abandonedAfter = time.Hour
)

// Dir is a directory of entries that concurrent processes share. It needs no locks: an entry is created by an atomic
// rename, and an open entry stays readable after another process evicts it. It never removes files that it did not
// create.
type Dir struct {
	Path string
	// Size limits the total size of the entries, in bytes.
	Size int64
}

func (c Dir) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.Path, hex.EncodeToString(sum[:])+entrySuffix)
}

func isEntryName(name string) bool {
	return len(name) == hex.EncodedLen(sha256.Size)+len(entrySuffix) && strings.HasSuffix(name, entrySuffix)
}

// Get implements Store. It marks the entry as recently used. No other scan waits for a missing one.
func (c Dir) Get(_ context.Context, key string) (entry *os.File, release func(), err error) {
	path := c.path(key)
	// This fails if another user owns the entry, which only means that the entry is evicted sooner.
	_ = os.Chtimes(path, time.Time{}, time.Now())
	entry, err = os.Open(path)
	return entry, func() {}, err
}

// Put implements Store. It skips an entry that would fill more than half of the cache. Concurrent calls may overfill
// the cache, so call Trim after the last one.
func (c Dir) Put(_ context.Context, key string, entry io.Reader, size int64) error {
	if size > c.Size/2 {
		return nil
	}
	if err := os.MkdirAll(c.Path, 0o775); err != nil {
		return err
	}
	c.trimTo(c.Size - size)
	return atomicfile.Write(c.path(key), func(w io.Writer) error {
		_, err := io.Copy(w, entry)
		return err
	})
}

// Trim evicts entries until they fit in Size, which may be lower than it was for an earlier process.
func (c Dir) Trim() { c.trimTo(c.Size) }

// trimTo removes abandoned files, and the least recently used entries beyond the limit. It ignores errors, because
// another process may be removing the same files.
func (c Dir) trimTo(limit int64) {
	files, _ := os.ReadDir(c.Path)
	var entries []fs.FileInfo
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			continue
		}
		switch {
		case isEntryName(info.Name()):
			entries = append(entries, info)
		case strings.HasPrefix(info.Name(), atomicfile.Partial) && time.Since(info.ModTime()) > abandonedAfter:
			_ = os.Remove(filepath.Join(c.Path, info.Name()))
		}
	}

	newestFirst := func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) }
	slices.SortFunc(entries, newestFirst)

	var total int64
	for _, entry := range entries {
		total += entry.Size()
		if total > limit {
			_ = os.Remove(filepath.Join(c.Path, entry.Name()))
		}
	}
}
