package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/lru"

	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
)

// maxViews limits the views that a snapshot keeps. Callers with the same permissions share one.
const maxViews = 16

// generation holds the change counters of a catalog's sources.
type generation struct{ cluster, ingester uint64 }

// snapshot is the cluster's state, with the views that have been derived from it.
type snapshot struct {
	// generation was read before the state and the views, so they are at least that recent.
	generation generation
	state      *State
	postings   *postings
	exceptions *exception.Set
	// views maps a viewKey to a func() *View.
	views *lru.Cache
	// memos maps a memoKey to a *memo.
	memos *lru.Cache
}

// View returns what the caller may see. It reflects every change that the sources showed when View was called.
func (c *Catalog) View(ctx context.Context, caller Caller) (*View, error) {
	// The aggregator renews a Lease after it has written what the Lease vouches for, so the Leases are read first.
	leases, err := c.Cluster.Leases(ctx)
	if err != nil {
		return nil, startingError(err)
	}
	current, err := c.currentSnapshot(ctx)
	if err != nil {
		return nil, startingError(err)
	}
	permissions, err := caller.Permissions(ctx, current.state)
	if err != nil {
		return nil, err
	}

	// A heartbeat expires without any event, so each request checks them all.
	now := c.Clock.Now()
	staleMessages := make([]string, len(current.state.Scans))
	for i, scan := range current.state.Scans {
		staleMessages[i] = heartbeat.Check(scan.NamespaceScan, leases[heartbeat.KeyOf(scan.NamespaceScan)], now)
	}

	key := viewKey(current.state, &permissions, staleMessages)
	build, ok := current.views.Get(key)
	if !ok {
		build = sync.OnceValue(func() *View { return c.newView(current, permissions, staleMessages) })
		current.views.Add(key, build)
	}
	return build.(func() *View)(), nil
}

func startingError(err error) error { return errorf(Unavailable, "the catalog is starting: %v", err) }

func (c *Catalog) currentGeneration() generation {
	return generation{cluster: c.Cluster.Generation(), ingester: c.Ingester.Generation()}
}

// currentSnapshot returns the latest snapshot, and replaces it first if a source has changed. Requests that wait for
// the lock share one replacement.
func (c *Catalog) currentSnapshot(ctx context.Context) (*snapshot, error) {
	needed := c.currentGeneration()
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.latest; s != nil && s.generation.cluster >= needed.cluster && s.generation.ingester >= needed.ingester {
		return s, nil
	}

	next := &snapshot{generation: c.currentGeneration(), views: lru.New(maxViews), memos: lru.New(maxMemos)}
	var err error
	next.state, err = c.Cluster.State(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(next.state.Scans, func(a, b *Scan) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	if c.latest != nil {
		next.postings = c.latest.postings
	}
	next.postings = postingsFor(next.state, next.postings)
	next.exceptions = exception.New(next.state.Exceptions, c.Namespace)
	c.latest = next
	return next, nil
}

// viewKey encodes everything that distinguishes two views of one state.
func viewKey(state *State, p *Permissions, staleMessages []string) string {
	var key strings.Builder
	fmt.Fprintln(&key, p.AllScans, p.AllPods, p.ListNamespaces, sets.List(p.PodsIn))
	for i, scan := range state.Scans {
		key.WriteString(strconv.FormatBool(p.mayRead(scan)) + staleMessages[i] + "\x00")
	}
	return key.String()
}
