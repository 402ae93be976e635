package ingest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// outputTTL is how long an output's client, or its failure to respond, is reused for a scan's other SBOMs.
	outputTTL = 30 * time.Second
	// forbiddenTTL is how long the catalog does not ask for a scan's Secret again after the API server has refused.
	forbiddenTTL = 24 * time.Hour
	// outputTimeout limits the time to open an output and get an SBOM's version. It does not limit the download.
	outputTimeout = 45 * time.Second
)

// openFunc returns a client for the output that contains location.
type openFunc func(ctx context.Context, scan *kusari.NamespaceScan, location string) (output.Store, error)

// outputCache caches a client for each output. Without it, every SBOM would need a read of the scan's Secret, and
// every SBOM in an unresponsive output would wait for its own timeout.
type outputCache struct {
	open openFunc
	// entries maps an outputKey to an outputEntry.
	entries *cache.Expiring
}

type outputKey struct {
	scan types.UID
	// generation makes an edit of the scan take effect at once.
	generation int64
	outputType kusari.OutputType
	// root is the PVC, bucket or repository.
	root string
}

// outputEntry holds either a client, or the error of an output that is not responding or is forbidden.
type outputEntry struct {
	store output.Store
	err   error
}

func newOutputCache(open openFunc, clk clock.Clock) *outputCache {
	return &outputCache{open: open, entries: cache.NewExpiringWithClock(clk)}
}

// locate returns a client for the output that holds an SBOM, and the output's current version of the SBOM.
func (c *outputCache) locate(
	ctx context.Context, scan *kusari.NamespaceScan, stored *stocktake.SBOM,
) (store output.Store, version string, err error) {
	outputType, root, _ := output.SplitLocation(stored.Location)
	key := outputKey{scan: scan.UID, generation: scan.Generation, outputType: outputType, root: root}

	timeoutCtx, cancel := context.WithTimeout(ctx, outputTimeout)
	defer cancel()
	store, err = c.getOrOpen(timeoutCtx, key, scan, stored.Location)
	if err != nil {
		return nil, "", err
	}

	version, err = sbomreader.Version(timeoutCtx, store, stored)
	failure, isOutputFailure := errors.AsType[*report.Failure](err)
	if !isOutputFailure {
		return store, version, err
	}
	if !failure.Permanent && ctx.Err() == nil {
		c.entries.Set(key, outputEntry{err: fmt.Errorf("its output is not responding: %w", failure)}, outputTTL)
		return nil, "", err
	}

	// The response to a denied HEAD request has no body to explain it, and a GET may still be allowed.
	// A random version never equals the last one, so the caller goes on to read the SBOM.
	return store, rand.Text(), nil
}

func (c *outputCache) getOrOpen(
	ctx context.Context, key outputKey, scan *kusari.NamespaceScan, location string,
) (output.Store, error) {
	if cached, ok := c.entries.Get(key); ok {
		entry := cached.(outputEntry)
		return entry.store, entry.err
	}

	store, err := c.open(ctx, scan, location)
	if apierrors.IsForbidden(err) {
		c.entries.Set(key, outputEntry{err: err}, forbiddenTTL)
	}
	if err != nil {
		return nil, err
	}
	c.entries.Set(key, outputEntry{store: store}, outputTTL)
	return store, nil
}
