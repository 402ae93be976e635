package scan

import (
	"context"
	"io"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cache"
	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

type countingStore struct {
	cache.Store
	puts atomic.Int32
}

func (c *countingStore) Put(ctx context.Context, key string, entry io.Reader, size int64) error {
	c.puts.Add(1)
	return c.Store.Put(ctx, key, entry, size)
}

// Waiting Jobs get a layer's first entry. If that lacks a file, each of them fetches the layer.
func TestTheFirstEntryOfABaseHasEveryFileThatIdentifiesIt(t *testing.T) {
	for _, id := range []string{"debian", "ubuntu", "rhel"} {
		files := registry.Debian("a")[1:]
		for name, content := range map[string]string{
			"etc/os-release":                         "ID=" + id + "\nVERSION_ID=12\n",
			"etc/debian_version":                     "12.5\n",
			"etc/redhat-release":                     "Red Hat Enterprise Linux release 12\n",
			"etc/system-release-cpe":                 "cpe:/o:redhat:enterprise_linux:12\n",
			"etc/apt/sources.list.d/a.list":          "deb https://example.com/ubuntu a main\n",
			"etc/apt/auth.conf.d/90ubuntu-advantage": "machine example.com\n",
		} {
			files = append(files, ociimage.File{Name: name, Data: []byte(content)})
		}
		_, tarballPath := saveImage(t, files)

		scanner := newScanner(t)
		store := &countingStore{Store: cache.Dir{Path: t.TempDir(), Size: 1 << 30}}
		scanner.Cache = store
		testenv.Must(scanner.Tarball(t.Context(), tarballPath))(t)
		if got := store.puts.Load(); got != 1 {
			t.Errorf("%s: the entry was saved %d times", id, got)
		}
	}
}
