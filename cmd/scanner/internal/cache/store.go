package cache

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
)

// Store is a layer cache.
type Store interface {
	// Get returns an entry, or fs.ErrNotExist. Other scans may then wait for the caller to Put the entry, until it
	// calls release, which is never nil.
	Get(ctx context.Context, key string) (entry *os.File, release func(), err error)
	// Put creates or replaces an entry, unless that is too large for the cache.
	Put(ctx context.Context, key string, entry io.Reader, size int64) error
}

// Catalog is the cache that the catalog keeps for the Jobs on every node.
type Catalog struct{ Client *catalogupload.Cache }

// Get implements Store. It downloads the entry to an unnamed temporary file.
func (c Catalog) Get(ctx context.Context, key string) (file *os.File, release func(), err error) {
	release, err = c.Client.GetOrLease(ctx, key, func(entry io.Reader) (err error) {
		if file, err = layer.NewTemporaryFile(); err != nil {
			return err
		}
		// Hiding the file's ReadFrom method makes CopyBuffer use the large buffer.
		if _, err := io.CopyBuffer(struct{ io.Writer }{file}, entry, make([]byte, 256<<10)); err != nil {
			return errors.Join(err, file.Close())
		}
		return nil
	})
	if errors.Is(err, catalogupload.ErrNotCached) {
		err = fs.ErrNotExist
	}
	return file, release, err
}

// Put implements Store.
func (c Catalog) Put(ctx context.Context, key string, entry io.Reader, size int64) error {
	return c.Client.PutBlob(ctx, key, entry, size)
}
