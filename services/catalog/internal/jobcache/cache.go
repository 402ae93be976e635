// Package jobcache keeps what Jobs have fetched from registries, so that other Jobs need not fetch it. Entries are
// opaque to it. Package upload serves it, and package catalogupload describes the protocol.
package jobcache

import (
	"container/list"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// blockSize is the least disk space that a file takes.
	blockSize = 4 << 10
	// maxEntryFraction keeps one entry from evicting most of the others.
	maxEntryFraction = 4
	partialPrefix    = "partial-"
)

// ErrTooLarge means that the cache has no room for an entry.
var ErrTooLarge = errors.New("the entry is too large for the cache")

// Name identifies an entry, and is its file's name.
type Name string

// NameOf joins a partition and a key. No key gives the name of another partition's entry.
func NameOf(partition, key string) Name {
	return Name(fmt.Sprintf("%x-%x", sha256.Sum256([]byte(partition)), sha256.Sum256([]byte(key))))
}

func (n Name) partition() string {
	partition, _, _ := strings.Cut(string(n), "-")
	return partition
}

type entry struct {
	name Name
	size int64
}

// Cache is a directory of files, which evicts the least recently used. The files never exceed its size, even while they
// are being written. It is safe for concurrent use.
//
// Nothing is synced to disk, because Jobs verify what they read.
type Cache struct {
	dir  string
	size int64

	mu sync.Mutex
	// byUse holds each entry, with the most recently used at the front.
	byUse  list.List
	byName map[Name]*list.Element
	// stored and writing are the bytes of the entries, and of the files that are not entries yet.
	stored, writing int64
	// byPartition divides stored.
	byPartition map[string]int64
	leases      map[Name]*Lease
}

// Open takes over a directory, with the entries that an earlier process left there.
func Open(dir string, size int64) (*Cache, error) {
	mkdirErr := os.MkdirAll(dir, 0o700)
	found, err := os.ReadDir(dir)
	if err := errors.Join(mkdirErr, err); err != nil {
		return nil, err
	}

	var files []fs.FileInfo
	for _, file := range found {
		if strings.HasPrefix(file.Name(), partialPrefix) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		} else if info, err := file.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })

	c := &Cache{
		dir:         dir,
		size:        size,
		byName:      map[Name]*list.Element{},
		byPartition: map[string]int64{},
		leases:      map[Name]*Lease{},
	}
	for _, file := range files {
		c.add(entry{name: Name(file.Name()), size: onDisk(file.Size())})
	}
	c.makeRoom("", 0)
	return c, nil
}

func onDisk(size int64) int64 { return (size/blockSize + 1) * blockSize }

func (c *Cache) path(name Name) string { return filepath.Join(c.dir, string(name)) }

// Get returns an entry, or nil.
func (c *Cache) Get(name Name) *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open(name)
}

func (c *Cache) open(name Name) *os.File {
	element := c.byName[name]
	if element == nil {
		return nil
	}
	file, err := os.Open(c.path(name))
	if err != nil {
		c.remove(name)
		return nil
	}
	c.byUse.MoveToFront(element)
	_ = os.Chtimes(c.path(name), time.Time{}, time.Now()) // This only orders the entries for the next process.
	return file
}

// Put creates or replaces an entry of exactly size bytes. Whether or not it succeeds, it ends the entry's lease.
func (c *Cache) Put(name Name, content io.Reader, size int64) error {
	defer c.finishLease(name)
	if !c.reserve(name, size) {
		return ErrTooLarge
	}
	partial, err := c.writePartial(content, size)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing -= onDisk(size)
	if err == nil {
		c.remove(name)
		err = os.Rename(partial, c.path(name))
	}
	if err != nil {
		_ = os.Remove(partial)
		return err
	}
	c.add(entry{name: name, size: onDisk(size)})
	return nil
}

func (c *Cache) reserve(name Name, size int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if size < 0 || size > c.size/maxEntryFraction || c.writing+onDisk(size) > c.size {
		return false
	}
	c.makeRoom(name.partition(), onDisk(size))
	c.writing += onDisk(size)
	return true
}

func (c *Cache) writePartial(content io.Reader, size int64) (path string, err error) {
	file, err := os.CreateTemp(c.dir, partialPrefix)
	if err != nil {
		return "", err
	}
	_, err = io.CopyN(file, content, size)
	return file.Name(), errors.Join(err, file.Close())
}

// makeRoom lets a partition that has half of the cache evict only its own entries, so that it cannot flush the others'.
func (c *Cache) makeRoom(partition string, size int64) {
	for c.stored+c.writing+size > c.size && c.byUse.Len() > 0 {
		oldest := c.byUse.Back()
		for c.byPartition[partition] >= max(c.size/2, 1) && entryIn(oldest).name.partition() != partition {
			oldest = oldest.Prev()
		}
		c.remove(entryIn(oldest).name)
	}
}

func (c *Cache) add(e entry) {
	c.byName[e.name] = c.byUse.PushFront(e)
	c.stored += e.size
	c.byPartition[e.name.partition()] += e.size
}

func (c *Cache) remove(name Name) {
	element := c.byName[name]
	if element == nil {
		return
	}
	c.stored -= entryIn(element).size
	c.byPartition[name.partition()] -= entryIn(element).size
	c.byUse.Remove(element)
	delete(c.byName, name)
	_ = os.Remove(c.path(name))
}

func entryIn(element *list.Element) entry {
	e, _ := element.Value.(entry)
	return e
}
