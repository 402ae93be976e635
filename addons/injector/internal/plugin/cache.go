package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
)

// tmpfsMagic is the file system type that statfs reports for tmpfs.
const tmpfsMagic = 0x01021994

// cacheKey identifies one credential of one pod.
type cacheKey string

// newCacheKey includes a placeholder, because two entries of a pod may have the same role and path.
func newCacheKey(podUID types.UID, entry mapping.Entry) cacheKey {
	firstPlaceholder := slices.Min(slices.Collect(maps.Keys(entry.Placeholders)))
	return cacheKey(fmt.Sprintf("%s %s %s %s", podUID, entry.Role, entry.ReadPath(), firstPlaceholder))
}

func (k cacheKey) role() string {
	_, rest, _ := strings.Cut(string(k), " ")
	role, _, _ := strings.Cut(rest, " ")
	return role
}

type cacheEntry struct {
	Pod        vault.PodRef      `json:"pod"`
	SandboxID  string            `json:"sandbox"`
	Credential *vault.Credential `json:"credential"`
}

func (e cacheEntry) leaseID() string {
	if e.Credential == nil {
		return ""
	}
	return e.Credential.LeaseID
}

// Cache holds the credentials of the node's pods. It is saved to a file on tmpfs, so it survives a restart of the
// plugin but not a reboot of the node.
type Cache struct {
	// file is empty if the cache is kept only in memory.
	file string
	log  logr.Logger

	mu      sync.Mutex
	entries map[cacheKey]cacheEntry
}

// OpenCache loads the file that an earlier plugin process saved. If the file is not on tmpfs, the cache stays in
// memory, so credentials are never written to a disk.
func OpenCache(file string, log logr.Logger) (*Cache, error) {
	dir := filepath.Dir(file)
	var stat syscall.Statfs_t
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700), syscall.Statfs(dir, &stat)); err != nil {
		return nil, fmt.Errorf("--cache-file: %w", err)
	}

	c := &Cache{log: log, entries: map[cacheKey]cacheEntry{}}
	if stat.Type != tmpfsMagic {
		log.Info("The cache's directory is not on tmpfs, so the cache is kept only in memory", "directory", dir)
		return c, nil
	}

	c.file = file
	removePartialFiles(dir)
	if err := c.load(); err != nil {
		return nil, fmt.Errorf("--cache-file: %w", err)
	}
	return c, nil
}

// removePartialFiles removes the temporary files of interrupted saves. A failure is harmless, because those files have
// the same permissions as the cache.
func removePartialFiles(dir string) {
	names, _ := filepath.Glob(filepath.Join(dir, atomicfile.Partial+"*"))
	for _, name := range names {
		_ = os.Remove(name)
	}
}

// load reads the file, and replaces it with an empty cache if it is corrupt.
func (c *Cache) load() error {
	data, err := os.ReadFile(c.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	if err := json.Unmarshal(data, &c.entries); err != nil || c.entries == nil {
		c.log.Info("The cache cannot be read, so containers that restart get new credentials", "file", c.file)
		c.entries = map[cacheKey]cacheEntry{}
		c.save()
	}
	return nil
}

// save only logs an error. Without the file, a restart of the plugin merely causes a second credential to be issued.
func (c *Cache) save() {
	if c.file == "" {
		return
	}
	encode := func(w io.Writer) error { return json.NewEncoder(w).Encode(c.entries) }
	if err := atomicfile.WritePrivate(c.file, encode); err != nil {
		c.log.Error(err, "Failed to write the cache")
	}
}

func (c *Cache) get(key cacheKey) *vault.Credential {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key].Credential
}

func (c *Cache) put(key cacheKey, entry cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[key] = entry
	c.save()
}

func (c *Cache) evict(matches func(cacheEntry) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()

	before := len(c.entries)
	maps.DeleteFunc(c.entries, func(_ cacheKey, entry cacheEntry) bool { return matches(entry) })
	if len(c.entries) < before {
		c.save()
	}
}

func (c *Cache) remove(key cacheKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, key)
	c.save()
}

func (c *Cache) keysOf(podUID types.UID) []cacheKey {
	c.mu.Lock()
	defer c.mu.Unlock()

	var keys []cacheKey
	for key, entry := range c.entries {
		if entry.Pod.UID == podUID {
			keys = append(keys, key)
		}
	}
	return keys
}

func (c *Cache) pods() map[types.UID]vault.PodRef {
	c.mu.Lock()
	defer c.mu.Unlock()

	pods := map[types.UID]vault.PodRef{}
	for _, entry := range c.entries {
		pods[entry.Pod.UID] = entry.Pod
	}
	return pods
}

func (c *Cache) leaseIDs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()

	var ids []string
	for _, entry := range c.entries {
		if id := entry.leaseID(); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}
