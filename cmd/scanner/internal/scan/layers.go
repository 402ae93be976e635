package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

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
}

// readLayers returns the layers in the order of blobs.
func (s *Scanner) readLayers(ctx context.Context, filter *filefilter.Filter, blobs []blob) ([]*layer.Layer, error) {
	reader := &layer.Reader{Filter: filter, Limits: s.Limits, Log: s.Log}
	layers := make([]*layer.Layer, len(blobs))

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentLayers)
	for _, i := range largestFirst(blobs) {
		group.Go(func() error {
			var err error
			layers[i], err = s.readLayer(ctx, reader, filter, blobs[i])
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return classifyLayerError(fmt.Errorf("layer %d of %d: %w", i+1, len(blobs), err))
			}
			return nil
		})
	}

	if err := group.Wait(); err != nil {
		closeLayers(layers)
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

func (s *Scanner) readLayer(
	ctx context.Context, reader *layer.Reader, filter *filefilter.Filter, b blob,
) (*layer.Layer, error) {
	cached, err := s.loadCachedLayer(reader, filter, b)
	if cached != nil || err != nil {
		return cached, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return reader.Read(ctx, b.Source)
}

func closeLayers(layers []*layer.Layer) {
	for _, l := range layers {
		if l != nil {
			_ = l.Close() // The layer's temporary files are no longer needed.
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
