package scan

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/filefilter"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
)

// cacheKey includes the versions of the scanner, Syft and the entry format, so that an upgrade ignores old entries.
func cacheKey(parts ...string) string {
	return strings.Join(append(parts, buildinfo.Get(), syftConfig().ToolVersion, layer.Format), " ")
}

// layerCacheKey uses only digests that were verified before the layer was saved, so one image cannot poison the
// entry for another image's layer.
func layerCacheKey(b blob, filter *filefilter.Filter) string {
	return cacheKey(b.Digest.String(), b.DiffID.String(), filter.Fingerprint)
}

func licensesCacheKey() string { return cacheKey("licenses") }

func (s *Scanner) cacheEnabled() bool { return s.Cache.Dir != "" }

// loadCachedLicenses loads the licence results of earlier scans, and reports whether it succeeded.
func (s *Scanner) loadCachedLicenses() bool {
	if !s.cacheEnabled() {
		return false
	}
	entry, err := s.Cache.Open(licensesCacheKey())
	if err != nil {
		return false
	}
	defer entry.Close()
	return s.licenses.Load(entry) == nil
}

// loadCachedLayer returns a nil layer and no error if the cache entry is missing or damaged.
func (s *Scanner) loadCachedLayer(reader *layer.Reader, filter *filefilter.Filter, b blob) (*layer.Layer, error) {
	if !s.cacheEnabled() {
		return nil, nil
	}
	entry, err := s.Cache.Open(layerCacheKey(b, filter))
	if err != nil {
		s.logCacheMiss(b, err)
		return nil, nil
	}

	cached, err := reader.Load(entry, b.Source)
	if errors.Is(err, layer.ErrUnusable) {
		s.logCacheMiss(b, err)
		return nil, nil
	}
	return cached, err
}

// logCacheMiss logs why an entry was not used, unless the entry simply does not exist.
func (s *Scanner) logCacheMiss(b blob, cause error) {
	if !errors.Is(cause, fs.ErrNotExist) {
		s.Log.Printf("Ignoring the cache's copy of the layer %s: %v", b.DiffID, cause)
	}
}

// saveToCache only logs a failure, because the scan has already succeeded.
func (s *Scanner) saveToCache(filter *filefilter.Filter, blobs []blob, layers []*layer.Layer) {
	if !s.cacheEnabled() {
		return
	}
	if err := s.putCacheEntries(filter, blobs, layers); err != nil {
		s.Log.Printf("Could not write to the cache: %v", err)
	}
	s.Cache.Trim()
}

func (s *Scanner) putCacheEntries(filter *filefilter.Filter, blobs []blob, layers []*layer.Layer) error {
	for i, l := range layers {
		size, unsaved := l.Unsaved()
		if !unsaved {
			continue
		}
		if err := s.Cache.Put(layerCacheKey(blobs[i], filter), size, l.Save); err != nil {
			return err
		}
	}

	if !s.licenses.Unsaved() {
		return nil
	}
	return s.Cache.Put(licensesCacheKey(), 0, s.licenses.Save)
}
