package engine

import "sync"

// entryBytes is about what a map needs for an entry, besides what its value points to.
const entryBytes = 96

// cache holds about limit bytes. Entries go into the young generation. When that is half of the limit, it replaces the
// old one, so that only the entries that were not used for a whole generation are lost.
type cache[K comparable, V any] struct {
	mu         sync.Mutex
	young, old map[K]sized[V]
	youngBytes int
	limit      int
}

type sized[V any] struct {
	value V
	bytes int
}

func newCache[K comparable, V any](limit int) *cache[K, V] {
	return &cache[K, V]{young: map[K]sized[V]{}, limit: limit}
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, found := c.young[key]; found {
		return entry.value, true
	}
	entry, found := c.old[key]
	if found {
		c.add(key, entry)
	}
	return entry.value, found
}

func (c *cache[K, V]) put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(key, sized[V]{value, entryBytes + bytes})
}

func (c *cache[K, V]) add(key K, entry sized[V]) {
	if c.youngBytes+entry.bytes > c.limit/2 {
		c.old, c.young, c.youngBytes = c.young, map[K]sized[V]{}, 0
	}
	c.young[key] = entry
	c.youngBytes += entry.bytes
}

// textBytes is about what it costs to keep the strings.
func textBytes(texts ...string) (total int) {
	for _, text := range texts {
		total += 24 + len(text)
	}
	return total
}
