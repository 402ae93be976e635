package main

import (
	"path/filepath"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/jobcache"
)

// maxManifestCacheSize is enough for about 15,000 images that have an index and a manifest each.
const maxManifestCacheSize = 192 << 20

// cacheOptions configure the Jobs' cache.
type cacheOptions struct {
	dir  string
	size resource.QuantityValue
}

func (o *cacheOptions) addFlags(flags *pflag.FlagSet) {
	o.size.Quantity = resource.MustParse("2Gi")
	flags.StringVar(&o.dir, "cache-dir", "", "the `directory` of the Jobs' layer cache; it is disabled by default")
	flags.Var(&o.size, "cache-size", "the maximum size of the layer cache")
}

// open returns nil for a cache that is disabled or unusable, because Jobs can do without it. Manifests are on the data
// volume, so that a new pod costs no pulls. Layers are not, so that they cannot crowd out the history.
func (o *cacheOptions) open(dataDir string, volumeSize int64, log logr.Logger) (manifests, blobs *jobcache.Cache) {
	open := func(dir string, size int64) *jobcache.Cache {
		cache, err := jobcache.Open(dir, size)
		if err != nil {
			log.Error(err, "Jobs will run without a cache", "dir", dir)
		}
		return cache
	}
	if o.dir != "" && o.size.Sign() > 0 {
		blobs = open(filepath.Join(o.dir, "blobs"), o.size.Value())
	}
	return open(filepath.Join(dataDir, "manifests"), min(volumeSize/20, maxManifestCacheSize)), blobs
}
