package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cache"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/filefilter"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// maxConcurrentLayers is one more than the number of layers that a node downloads at once by default.
const maxConcurrentLayers = 4

// blob is a layer as its image lists it. A blob in a tarball has no Digest.
type blob struct {
	v1.Descriptor
	layer.Source
	// registry is the host that serves the blob, and canPull asks it whether it would. Both are unset in a tarball.
	registry string
	canPull  func() bool
}

// layerLoader gets the layers of one image, from the cache if it can.
type layerLoader struct {
	reader *layer.Reader
	// cache is nil if there is none.
	cache cache.Store
	// fingerprint identifies the files that the reader keeps.
	fingerprint string
	// saving tracks the cache entries that are being written.
	saving sync.WaitGroup
}

func (s *Scanner) newLayerLoader(filter *filefilter.Filter) *layerLoader {
	reader := &layer.Reader{Filter: filter, Limits: s.Limits, Log: s.Log}
	return &layerLoader{reader: reader, cache: s.Cache, fingerprint: filter.Fingerprint}
}

// load returns the layers in the order of blobs. The caller must pass them to close.
func (l *layerLoader) load(ctx context.Context, blobs []blob) ([]*layer.Layer, error) {
	layers := make([]*layer.Layer, len(blobs))

	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentLayers)
	for _, i := range largestFirst(blobs) {
		group.Go(func() error {
			var err error
			layers[i], err = l.loadLayer(groupCtx, blobs[i])
			if err := cmp.Or(err, groupCtx.Err()); err != nil {
				return classifyLayerError(fmt.Errorf("layer %d of %d: %w", i+1, len(blobs), err))
			}
			return nil
		})
	}

	if err := group.Wait(); err != nil {
		l.close(layers)
		return nil, err
	}
	return layers, nil
}

// largestFirst returns the indexes of blobs in download order. The largest layer takes longest, so it starts first.
func largestFirst(blobs []blob) []int {
	order := make([]int, len(blobs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(blobs[b].Size, blobs[a].Size) })
	return order
}

func (l *layerLoader) loadLayer(ctx context.Context, b blob) (*layer.Layer, error) {
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case l.cache != nil:
		return l.readThroughCache(ctx, b)
	}
	return l.reader.Read(ctx, b.Source)
}

func (l *layerLoader) close(layers []*layer.Layer) {
	l.saving.Wait()
	for _, read := range layers {
		if read != nil {
			_ = read.Close() // The layer's temporary files are no longer needed.
		}
	}
}

// classifyLayerError makes a failed download transient, so that a mirror or a retry is tried. A layer that was
// already damaged when it was pushed is a permanent failure.
func classifyLayerError(err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, layer.ErrFetch):
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	case errors.Is(err, layer.ErrDamaged):
		return damagedImageError("%v", err)
	default:
		return err
	}
}

func damagedImageError(format string, args ...any) error {
	return report.Permanent(stocktake.ReasonNotPullable, format, args...).
		WithFix("Build and push it again, or list it in excludeImages.")
}
