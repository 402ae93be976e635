package jobcache

import (
	"context"
	"os"
)

// Lease makes its holder the only one to produce a missing entry.
type Lease struct {
	cache *Cache
	name  Name
	ended chan struct{}
	// abandoned is true if the lease ended before any Put. It is set before ended is closed.
	abandoned bool
}

// GetOrLease returns the entry or, if nobody is producing it, a lease that the caller must release. Otherwise it waits.
// It returns neither if ctx ends or the entry could not be stored, since the callers would only queue up to fail too.
func (c *Cache) GetOrLease(ctx context.Context, name Name) (*os.File, *Lease) {
	for {
		file, lease, isNew := c.openOrJoin(name)
		if file != nil || isNew {
			return file, lease
		}
		select {
		case <-ctx.Done():
			return nil, nil
		case <-lease.ended:
		}
		if !lease.abandoned {
			return c.Get(name), nil
		}
	}
}

func (c *Cache) openOrJoin(name Name) (file *os.File, lease *Lease, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if file := c.open(name); file != nil {
		return file, nil, false
	}
	if held := c.leases[name]; held != nil {
		return nil, held, false
	}
	c.leases[name] = &Lease{cache: c, name: name, ended: make(chan struct{})}
	return nil, c.leases[name], true
}

// Ended is closed once the entry has been put, or the lease released.
func (l *Lease) Ended() <-chan struct{} { return l.ended }

// Release passes the lease to a waiting caller, unless it has already ended.
func (l *Lease) Release() {
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	if l.cache.leases[l.name] == l {
		l.abandoned = true
		l.end()
	}
}

func (c *Cache) finishLease(name Name) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if lease := c.leases[name]; lease != nil {
		lease.end()
	}
}

func (l *Lease) end() {
	delete(l.cache.leases, l.name)
	close(l.ended)
}
