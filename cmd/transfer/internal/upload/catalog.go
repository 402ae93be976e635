package upload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// copyTimeout limits a request that the Job can do without.
	copyTimeout = 10 * time.Second
	// uploadTimeout limits a request that is the Job's purpose.
	uploadTimeout = 2 * time.Minute
)

// The retries outlast a restart of the catalog. Tests shorten these times.
var (
	retryPeriod   = 90 * time.Second
	retryInterval = 3 * time.Second
)

// catalog is the Job's connection to the catalog.
type catalog struct {
	client *catalogupload.Client
	// err says why client is nil.
	err error
}

var errNoCatalog = report.Permanent(stocktake.ReasonCatalogUnavailable, "the Job was given no catalog")

func openCatalog(t *task.Task, paths Paths) catalog {
	if t.CatalogURL == "" {
		return catalog{err: errNoCatalog}
	}
	client, err := catalogupload.Open(t.CatalogURL, paths.CatalogDir, catalogupload.TokenKey)
	if err != nil {
		return catalog{err: report.Permanent(stocktake.ReasonUploadFailed, "reading the catalog's credentials: %v", err)}
	}
	return catalog{client: client}
}

// retry repeats a request that is the Job's purpose while the catalog is unavailable. It returns
// a *report.Failure.
func (c catalog) retry(ctx context.Context, request func(context.Context) error) error {
	if c.err != nil {
		return c.err
	}
	giveUpAt := time.Now().Add(retryPeriod)
	for {
		tryCtx, cancel := context.WithTimeout(ctx, uploadTimeout)
		err := request(tryCtx)
		cancel()
		switch {
		case err == nil:
			return nil
		case !errors.Is(err, catalogupload.ErrUnavailable):
			return report.Permanent(stocktake.ReasonUploadFailed, "storing the SBOM: %v", err)
		case time.Until(giveUpAt) < retryInterval:
			return report.Permanent(stocktake.ReasonCatalogUnavailable, "%v", err)
		}

		fmt.Println("Trying again:", err)
		select {
		case <-ctx.Done():
			return report.Permanent(stocktake.ReasonCatalogUnavailable, "%v", err)
		case <-time.After(retryInterval):
		}
	}
}

// lacks reports whether the catalog says, when asked once, that it does not store the previous SBOM.
func (c catalog) lacks(ctx context.Context, checksum string) bool {
	if c.err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	has, err := c.client.Has(ctx, checksum)
	return err == nil && !has
}

// offer tries once to copy an SBOM in the scan's own output, and reports whether the catalog has it now. A failure is
// only logged, because the catalog asks for what it lacks.
func (c catalog) offer(ctx context.Context, sbom *document) (has bool) {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	err := c.err
	if err == nil {
		has, err = c.copy(ctx, sbom)
	}
	if err != nil && !errors.Is(err, errNoCatalog) {
		fmt.Println("The catalog got no copy:", err)
	}
	return has
}

// copy sends an SBOM unless the catalog has it, or its bytes were not read. It reports whether the catalog has it now.
func (c catalog) copy(ctx context.Context, sbom *document) (has bool, err error) {
	// A Job may ask only about the previous SBOM.
	if sbom.Kept {
		has, err = c.client.Has(ctx, sbom.Checksum)
	}
	if has || err != nil || sbom.data == nil {
		return has, err
	}
	err = c.client.Put(ctx, sbom.Checksum, sbom.data)
	return err == nil, err
}

// offerRecord sends the scan record, if there is one, for an SBOM that the catalog has. A failure is only logged.
func (c catalog) offerRecord(ctx context.Context, checksum, file string) {
	record, err := os.Open(file)
	if err == nil {
		defer record.Close()
		ctx, cancel := context.WithTimeout(ctx, copyTimeout)
		defer cancel()
		err = c.client.PutRecord(ctx, checksum, record)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		fmt.Println("The catalog got no scan record:", err)
	}
}
