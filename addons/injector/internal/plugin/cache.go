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
	"sync"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
)

const tmpfsMagic = 0x01021994

// slot names one of a pod's credentials. Two entries with one source differ in their placeholders.
type slot string

func slotOf(uid types.UID, entry mapping.Entry) slot {
	return slot(fmt.Sprint(uid, " ", entry.Role, " ", entry.ReadPath(), " ", slices.Min(slices.Collect(maps.Keys(entry.Placeholders)))))
}

type item struct {
	slot       slot
	Pod        vault.Pod         `json:"pod"`
	Sandbox    string            `json:"sandbox"`
	Credential *vault.Credential `json:"credential"`
}

func (i item) leaseID() string {
	if i.Credential == nil {
		return ""
	}
	return i.Credential.LeaseID
}

// Cache holds the credentials of the node's pods, in a file that outlives the plugin and not the node.
type Cache struct {
	// file is empty when there is nowhere safe to write.
	file  string
	log   logr.Logger
	mu    sync.Mutex
	items map[slot]item
}

// OpenCache reads what an earlier plugin left. It never writes to a disk.
func OpenCache(file string, log logr.Logger) (*Cache, error) {
	c, dir := &Cache{file: file, log: log, items: map[slot]item{}}, filepath.Dir(file)
	var system syscall.Statfs_t
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700), syscall.Statfs(dir, &system)); err != nil {
		return nil, fmt.Errorf("--cache-file: %w", err)
	} else if system.Type != tmpfsMagic {
		log.Info("The cache's directory is not on tmpfs, so the cache is kept only in memory", "directory", dir)
		c.file = ""
		return c, nil
	}
	partial, _ := filepath.Glob(filepath.Join(dir, atomicfile.Partial+"*"))
	for _, name := range partial {
		_ = os.Remove(name) // it is as private as the cache
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, fmt.Errorf("--cache-file: %w", err)
	} else if json.Unmarshal(data, &c.items) != nil || c.items == nil {
		log.Info("The cache cannot be read, so containers that restart get new credentials", "file", file)
		c.items = map[slot]item{}
		c.save()
	}
	return c, nil
}

func (c *Cache) get(at slot) *vault.Credential {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.items[at].Credential
}

func (c *Cache) put(held item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items[held.slot] = held
	c.save()
}

func (c *Cache) evict(over func(item) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.items)
	if maps.DeleteFunc(c.items, func(_ slot, held item) bool { return over(held) }); len(c.items) < before {
		c.save()
	}
}

func (c *Cache) pods() map[types.UID]vault.Pod {
	c.mu.Lock()
	defer c.mu.Unlock()
	pods := map[types.UID]vault.Pod{}
	for _, held := range c.items {
		pods[held.Pod.UID] = held.Pod
	}
	return pods
}

func (c *Cache) leases() (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, held := range c.items {
		if id := held.leaseID(); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// save fails no container: without the file, a restart costs only a second credential.
func (c *Cache) save() {
	if c.file == "" {
		return
	}
	if err := atomicfile.WritePrivate(c.file, func(w io.Writer) error { return json.NewEncoder(w).Encode(c.items) }); err != nil {
		c.log.Error(err, "Writing the cache")
	}
}
