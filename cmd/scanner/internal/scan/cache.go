package scan

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
)

// cacheKey includes the versions of the scanner, Syft and the entry format, so that an upgrade ignores old entries.
// Its digests were verified before the layer was saved, so one image cannot poison the entry for another's layer.
// It includes the registry, because whoever runs a registry could claim to have any layer.
func (l *layerLoader) cacheKey(b blob) string {
	return strings.Join([]string{
		b.registry, b.Digest.String(), b.DiffID.String(),
		l.fingerprint, buildinfo.Get(), syftConfig().ToolVersion, layer.Format,
	}, " ")
}

// readThroughCache saves a layer as soon as it is read, because other Jobs may be waiting for it.
func (l *layerLoader) readThroughCache(ctx context.Context, b blob) (*layer.Layer, error) {
	// The lease and the saving go on after ctx has ended, which it does once every layer is read.
	cacheCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, cancel)
	cached, releaseLease, err := l.loadCached(cacheCtx, b)
	stop()
	release := func() {
		releaseLease()
		cancel()
	}
	if cached != nil || err != nil {
		release()
		return cached, err
	}
	read, err := l.reader.Read(ctx, b.Source)
	if err != nil {
		release()
		return nil, err
	}
	l.saving.Go(func() {
		defer release()
		l.save(cacheCtx, b, read)
	})
	return read, nil
}

// loadCached returns a nil layer and no error if the layer has to be fetched.
func (l *layerLoader) loadCached(ctx context.Context, b blob) (cached *layer.Layer, release func(), err error) {
	entry, release, err := l.cache.Get(ctx, l.cacheKey(b))
	if err != nil {
		l.logCacheMiss(b, err)
		return nil, release, nil
	}
	// Otherwise an image could list another's private layer by its digest, and get an SBOM of it.
	if b.canPull != nil && !b.canPull() {
		_ = entry.Close()
		return nil, release, nil
	}

	cached, err = l.reader.Load(entry, b.Source)
	if errors.Is(err, layer.ErrUnusable) {
		l.logCacheMiss(b, err)
		return nil, release, nil
	}
	return cached, release, err
}

// logCacheMiss logs why an entry was not used, unless the entry simply does not exist.
func (l *layerLoader) logCacheMiss(b blob, cause error) {
	if !errors.Is(cause, fs.ErrNotExist) {
		l.reader.Log.Printf("Ignoring the cache's copy of the layer %s: %v", b.DiffID, cause)
	}
}

// saveAgain adds to the cache the files that catalogers have read and the filter did not predict.
func (l *layerLoader) saveAgain(ctx context.Context, blobs []blob, layers []*layer.Layer) {
	if l.cache == nil {
		return
	}
	l.saving.Wait()
	for i, read := range layers {
		l.save(ctx, blobs[i], read)
	}
}

// save only logs a failure, because the scan does not need the cache.
func (l *layerLoader) save(ctx context.Context, b blob, read *layer.Layer) {
	entry, size, err := read.UnsavedEntry()
	if entry != nil {
		err = l.cache.Put(ctx, l.cacheKey(b), entry, size)
	}
	if err != nil && ctx.Err() == nil {
		l.reader.Log.Printf("Could not write to the cache: %v", err)
	}
}
