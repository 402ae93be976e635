// Package engine matches SBOMs against a vulnerability database, with Grype as a library.
//
// It gives the findings of the grype program, but runs Grype's matchers only once for each distinct package. What
// depends on the rest of an image, such as which package owns which, is applied to the remembered outcomes.
//
// An image can also be split into fragments, which images share, and which together give the image's result.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	v6 "github.com/anchore/grype/grype/db/v6"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const (
	grypeVersion = "v0.121.3"
	syftVersion  = "v1.57.2"
	// revision must be raised by any change to this package that can change a result.
	revision = 2
	// fragmentRevision must be raised by any change, here or in package sbom, that can change what Split returns.
	fragmentRevision = 1

	outcomeCacheBytes  = 64 << 20
	advisoryCacheBytes = 48 << 20
)

var errClosed = errors.New("the database has been closed")

// Version changes whenever the same SBOM and database could give a different result.
func Version() string { return fmt.Sprintf("grype-%s-%d", grypeVersion, revision) }

// FragmentFormat changes whenever the same SBOM could be split differently. Grype decides which packages are
// superseded, what the distribution is and which metadata matters. Syft decides the types of an SBOM's packages.
func FragmentFormat() string {
	return fmt.Sprintf("grype-%s-syft-%s-%d", grypeVersion, syftVersion, fragmentRevision)
}

// Engine matches SBOMs against one database. It is safe for concurrent use.
type Engine struct {
	// open is held for reading while the database is in use.
	open   sync.RWMutex
	closed bool

	database   *database
	matchers   matchers
	outcomes   *cache[subjectKey, *outcome]
	advisories *cache[advisoryKey, *catalogapi.Advisory]
	now        func() time.Time
}

// Open opens dir/6/vulnerability.db, which must have its indexes and must not change. It does not check its age.
func Open(dir string) (*Engine, error) {
	database, err := openDatabase(filepath.Join(dir, strconv.Itoa(v6.ModelVersion)))
	if err != nil {
		return nil, fmt.Errorf("opening the vulnerability database: %w", err)
	}
	return &Engine{
		database:   database,
		matchers:   newMatchers(),
		outcomes:   newCache[subjectKey, *outcome](outcomeCacheBytes),
		advisories: newCache[advisoryKey, *catalogapi.Advisory](advisoryCacheBytes),
		now:        time.Now,
	}, nil
}

// Close waits for the calls that are in progress. Later ones fail.
func (e *Engine) Close() error {
	e.open.Lock()
	defer e.open.Unlock()
	if e.closed {
		return nil
	}
	e.closed = true
	return e.database.close()
}

// Match reads a scan record, or an SBOM in CycloneDX, SPDX 2.3 or SPDX 3 as JSON. Every failure becomes a gap of the
// kind GapMatcherError, including one to read the document and the end of ctx. The findings share memory with other
// results, and must not be changed.
func (e *Engine) Match(ctx context.Context, document io.Reader) *vuln.Result {
	return e.match(ctx, func() (*fragment, error) { return e.matchers.readWhole(document) })
}

// MatchFragment is like Match, for a fragment that Split returned in this FragmentFormat. The result has no layers.
func (e *Engine) MatchFragment(ctx context.Context, data []byte) *vuln.Result {
	return e.match(ctx, func() (*fragment, error) { return decodeFragment(data) })
}

func (e *Engine) match(ctx context.Context, read func() (*fragment, error)) (result *vuln.Result) {
	err := e.use(func() error {
		f, err := read()
		if err != nil {
			return fmt.Errorf("reading it: %w", err)
		}
		result, err = e.resultOf(ctx, f)
		return err
	})
	if err != nil {
		var failure gaps
		failure.add(catalogapi.GapMatcherError, "The SBOM could not be matched: %s.", oneLine(err))
		return &vuln.Result{Gaps: failure.list()}
	}
	return result
}

// KnownAdvisories yields, once each, every name and alias of the advisories for which the database says which packages
// are affected. It stops at yield's first error.
func (e *Engine) KnownAdvisories(ctx context.Context, yield func(name string) error) error {
	return e.use(func() error { return e.database.knownAdvisories(ctx, yield) })
}

// use keeps the database open while work runs.
func (e *Engine) use(work func() error) (err error) {
	e.open.RLock()
	defer e.open.RUnlock()
	if e.closed {
		return errClosed
	}
	defer recoverInto(&err)
	return work()
}

// recoverInto must be deferred.
func recoverInto(err *error) {
	if recovered := recover(); recovered != nil {
		*err = fmt.Errorf("panic: %v", recovered)
	}
}
