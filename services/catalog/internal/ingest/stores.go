package ingest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// remembered is how long a store's client, or its silence, stands for all of a scan's SBOMs.
	remembered    = 30 * time.Second
	answerTimeout = 45 * time.Second
)

// stores saves reading a Secret for each SBOM, and waiting for a dead store for each.
type stores struct {
	opener sbomreader.Opener
	mu     sync.Mutex
	known  map[place]opened
}

type place struct {
	scan       types.UID
	generation int64
	kind       kusari.OutputType
	name       string
}

type opened struct {
	store output.Store
	err   error
	until time.Time
}

// storeFunc is given a store that has the SBOM, and the store's version of it.
type storeFunc func(ctx context.Context, store output.Store, version string) error

func (s *stores) with(ctx context.Context, scan *kusari.NamespaceScan, stored *stocktake.SBOM, use storeFunc) error {
	at := place{scan: scan.UID, generation: scan.Generation}
	at.kind, at.name, _ = output.SplitLocation(stored.Location)
	s.mu.Lock()
	found := s.known[at]
	s.mu.Unlock()

	bounded, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if time.Now().After(found.until) {
		store, err := s.opener.Open(bounded, scan, stored.Location)
		if err != nil {
			return err
		}
		found = s.remember(at, opened{store: store})
	}
	if found.err != nil {
		return found.err
	}
	version, err := sbomreader.Version(bounded, found.store, stored)
	if failure, ok := errors.AsType[*report.Failure](err); ok && !failure.Permanent && ctx.Err() == nil {
		s.remember(at, opened{err: fmt.Errorf("its store is not answering: %w", failure)})
		return err
	} else if ok { // a refused HEAD gives no cause, and the read may yet be allowed
		return use(ctx, found.store, rand.Text())
	}
	if err != nil {
		return err
	}
	return use(ctx, found.store, version)
}

func (s *stores) remember(at place, found opened) opened {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[place]opened{}
	}
	now := time.Now()
	maps.DeleteFunc(s.known, func(_ place, old opened) bool { return now.After(old.until) })
	found.until = now.Add(remembered)
	s.known[at] = found
	return found
}
