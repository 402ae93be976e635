// Package cache keeps files in a directory that concurrent processes share, with no locks: an entry
// appears by a rename, and one that is open outlives its removal.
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
	suffix = ".layer"
	// abandoned is the age at which a partial file is taken to have lost its writer.
	abandoned = time.Hour
)

// Cache is a directory, of which only its own files are ever removed.
type Cache struct {
	Dir string
	// Size bounds the sum of the entries.
	Size int64
}

func (c Cache) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.Dir, hex.EncodeToString(sum[:])+suffix)
}

// Open returns an entry, and marks it as recently used.
func (c Cache) Open(key string) (*os.File, error) {
	_ = os.Chtimes(c.path(key), time.Time{}, time.Now()) // another user's entry is only evicted sooner
	return os.Open(c.path(key))
}

// Put replaces an entry of about size bytes. It passes over one that would push out most others.
// Call Trim after the last.
func (c Cache) Put(key string, size int64, fill func(io.Writer) error) error {
	if size > c.Size/2 {
		return nil
	}
	if err := os.MkdirAll(c.Dir, 0o775); err != nil {
		return err
	}
	c.trim(c.Size - size)
	return atomicfile.Write(c.path(key), fill)
}

// Trim brings the entries within Size, which may have been lowered.
func (c Cache) Trim() { c.trim(c.Size) }

// trim removes the least recently used entries beyond limit. Another process may be doing the same.
func (c Cache) trim(limit int64) {
	listed, _ := os.ReadDir(c.Dir)
	var entries []fs.FileInfo
	for _, entry := range listed {
		switch info, err := entry.Info(); {
		case err != nil:
		case len(entry.Name()) == 2*sha256.Size+len(suffix) && strings.HasSuffix(entry.Name(), suffix):
			entries = append(entries, info)
		case strings.HasPrefix(entry.Name(), atomicfile.Partial) && time.Since(info.ModTime()) > abandoned:
			_ = os.Remove(filepath.Join(c.Dir, entry.Name()))
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, entry := range entries {
		if limit -= entry.Size(); limit < 0 {
			_ = os.Remove(filepath.Join(c.Dir, entry.Name()))
		}
	}
}
