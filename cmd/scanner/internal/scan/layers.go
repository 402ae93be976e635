package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/wanted"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// downloads is how many layers are read at once. It is one more than a node pulls.
const downloads = 4

// blob is a layer as its image lists it. One from a tarball has no Digest.
type blob struct {
	v1.Descriptor
	layer.Source
}

// key holds only digests that were verified before the layer was saved.
func (b blob) key(files *wanted.Files) string {
	return cacheKey(b.Digest.String(), b.DiffID.String(), files.Fingerprint)
}

func cacheKey(parts ...string) string {
	return strings.Join(append(parts, buildinfo.Get(), config().ToolVersion, layer.Format), " ")
}

// recall reports whether the cache had the licences of some texts.
func (s *Scanner) recall() bool {
	if s.Cache.Dir == "" {
		return false
	}
	entry, err := s.Cache.Open(cacheKey("licenses"))
	return err == nil && errors.Join(s.licenses.Load(entry), entry.Close()) == nil
}

// read starts with the largest layer, which decides when all are done.
func (s *Scanner) read(ctx context.Context, files *wanted.Files, blobs []blob) ([]*layer.Layer, error) {
	reader := &layer.Reader{Filter: files, Limits: s.Limits, Log: s.Log}
	layers, order := make([]*layer.Layer, len(blobs)), make([]int, len(blobs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(blobs[b].Size, blobs[a].Size) })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for _, i := range order {
		group.Go(func() (err error) {
			if layers[i], err = s.load(reader, files, blobs[i]); layers[i] == nil && err == nil && ctx.Err() == nil {
				layers[i], err = reader.Read(ctx, blobs[i].Source)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return classify(fmt.Errorf("layer %d of %d: %w", i+1, len(blobs), err))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		closeAll(layers)
		return nil, err
	}
	return layers, nil
}

// load returns nil for a layer that the cache lacks, or has a damaged copy of.
func (s *Scanner) load(reader *layer.Reader, files *wanted.Files, b blob) (*layer.Layer, error) {
	if s.Cache.Dir == "" {
		return nil, nil
	}
	entry, err := s.Cache.Open(b.key(files))
	if err == nil {
		var cached *layer.Layer
		if cached, err = reader.Load(entry, b.Source); !errors.Is(err, layer.ErrUnusable) {
			return cached, err
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		s.Log.Printf("Ignoring the cache's copy of the layer %s: %v", b.DiffID, err)
	}
	return nil, nil
}

// save comes after the catalogers, so that the cache also gets what they read unexpectedly.
func (s *Scanner) save(files *wanted.Files, blobs []blob, layers []*layer.Layer) {
	if s.Cache.Dir == "" {
		return
	}
	defer s.Cache.Trim()
	var err error
	for i, l := range layers {
		if size, unsaved := l.Unsaved(); unsaved && err == nil {
			err = s.Cache.Put(blobs[i].key(files), size, l.Save)
		}
	}
	if s.licenses.Unsaved() && err == nil {
		err = s.Cache.Put(cacheKey("licenses"), 0, s.licenses.Save)
	}
	if err != nil {
		s.Log.Printf("Could not write to the cache: %v", err)
	}
}

func closeAll(layers []*layer.Layer) {
	for _, l := range layers {
		if l != nil {
			_ = l.Close() // nothing was written that is still needed
		}
	}
}

// classify lets a mirror or a retry have a layer that arrived wrong, and not one that was pushed wrong.
func classify(err error) error {
	switch {
	case errors.Is(err, context.Canceled):
	case errors.Is(err, layer.ErrFetch):
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	case errors.Is(err, layer.ErrDamaged):
		return damaged("%v", err)
	}
	return err
}

func damaged(format string, args ...any) error {
	return report.Permanent(stocktake.ReasonNotPullable, format, args...).WithFix("Build and push it again, or list it in excludeImages.")
}
