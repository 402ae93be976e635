// Package cache stores files in a directory that concurrent processes share. It needs no locks: an entry is created
// by an atomic rename, and an open entry stays readable after another process evicts it.
package cache

import (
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

// Cache is a directory of entries. It never removes files that it did not create.
type Cache struct {
	Dir string
	// Size limits the total size of the entries, in bytes.
	Size int64
}

func (c Cache) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.Dir, hex.EncodeToString(sum[:])+entrySuffix)
}

func isEntryName(name string) bool {
	return len(name) == hex.EncodedLen(sha256.Size)+len(entrySuffix) && strings.HasSuffix(name, entrySuffix)
}

// Open returns an entry, and marks it as recently used.
func (c Cache) Open(key string) (*os.File, error) {
	path := c.path(key)
	// This fails if another user owns the entry, which only means that the entry is evicted sooner.
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return os.Open(path)
}

// Put creates or replaces an entry of about size bytes. It skips an entry that would fill more than half of the
// cache. The size is an estimate, so call Trim after the last Put.
func (c Cache) Put(key string, size int64, write func(io.Writer) error) error {
	if size > c.Size/2 {
		return nil
	}
	if err := os.MkdirAll(c.Dir, 0o775); err != nil {
		return err
	}
	c.trimTo(c.Size - size)
	return atomicfile.Write(c.path(key), write)
}

// Trim evicts entries until they fit in Size, which may be lower than it was for an earlier process.
func (c Cache) Trim() { c.trimTo(c.Size) }

// trimTo removes abandoned files, and the least recently used entries beyond the limit. It ignores errors, because
// another process may be removing the same files.
func (c Cache) trimTo(limit int64) {
	files, _ := os.ReadDir(c.Dir)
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
			_ = os.Remove(filepath.Join(c.Dir, info.Name()))
		}
	}

	newestFirst := func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) }
	slices.SortFunc(entries, newestFirst)

	var total int64
	for _, entry := range entries {
		total += entry.Size()
		if total > limit {
			_ = os.Remove(filepath.Join(c.Dir, entry.Name()))
		}
	}
}
