package sbomstore

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Retention says how long an SBOM stays once no ImageScan refers to it.
type Retention struct {
	// Recorded applies to an SBOM that an ImageScan has referred to, and Unrecorded to any other upload.
	Recorded, Unrecorded time.Duration
}

func (r Retention) hasExpired(row *storage.SBOM, now time.Time) bool {
	period := r.Unrecorded
	if row.Recorded {
		period = r.Recorded
	}
	return !row.UnusedSince.IsZero() && now.Sub(row.UnusedSince) > period
}

// sweepPlan lists the changes that bring the rows up to date.
type sweepPlan struct {
	// used holds the SBOMs that must be marked as recorded and in use.
	used            []storage.SBOM
	unused, expired []string
}

func planSweep(rows []storage.SBOM, inUse sets.Set[string], retention Retention, now time.Time) sweepPlan {
	var plan sweepPlan
	for _, row := range rows {
		switch used := inUse.Has(row.Checksum); {
		case used && (!row.Recorded || !row.UnusedSince.IsZero()):
			row.Recorded = true
			plan.used = append(plan.used, row)
		case used:
		case row.UnusedSince.IsZero():
			plan.unused = append(plan.unused, row.Checksum)
		case retention.hasExpired(&row, now):
			plan.expired = append(plan.expired, row.Checksum)
		}
	}
	return plan
}

// Sweep starts the retention of the SBOMs that are not in use, and deletes those whose retention has ended. inUse must
// hold the checksum of every SBOM that an ImageScan refers to.
func (s *Store) Sweep(ctx context.Context, inUse sets.Set[string], retention Retention) error {
	rows, err := s.rows.ListSBOMs(ctx)
	if err != nil {
		return err
	}
	plan := planSweep(rows, inUse, retention, s.clock.Now())

	// Deletions come first, because the other writes may need the space.
	for _, checksum := range plan.expired {
		err = errors.Join(err, s.deleteIfExpired(ctx, checksum, retention))
	}
	return errors.Join(err,
		s.rows.MergeSBOMs(ctx, plan.used...),
		s.rows.MarkUnused(ctx, plan.unused, s.clock.Now()),
		s.adoptFiles(ctx, rows),
	)
}

// deleteIfExpired reads the row again, because an upload or an ImageScan may have revived the SBOM.
func (s *Store) deleteIfExpired(ctx context.Context, checksum string, retention Retention) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	row, err := s.rows.SBOM(ctx, checksum)
	if err != nil || !retention.hasExpired(&row, s.clock.Now()) {
		return err
	}
	if err := s.Files.Remove(checksum); err != nil {
		return err
	}
	return s.rows.DeleteSBOM(ctx, checksum)
}

// adoptFiles adds a row for each SBOM that has none. Its past is unknown, so it gets the longer retention.
func (s *Store) adoptFiles(ctx context.Context, rows []storage.SBOM) error {
	known := sets.New[string]()
	for i := range rows {
		known.Insert(rows[i].Checksum)
	}
	names, err := s.Files.ListWithDamaged()
	if err != nil {
		return err
	}

	var adopted []storage.SBOM
	for _, name := range names {
		if name.Format != sbomfile.Record && !known.Has(name.Checksum) {
			row := s.newRow(name)
			row.Recorded = true
			adopted = append(adopted, row)
		}
	}
	return s.rows.MergeSBOMs(ctx, adopted...)
}

// Scrub verifies every file, one per interval. It finds damage that has changed neither a file's size nor its time.
func (s *Store) Scrub(ctx context.Context, interval time.Duration) error {
	names, err := s.Files.List()
	for _, name := range names {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
		if err := s.Files.Verify(name); err != nil {
			log.FromContext(ctx).Info("Could not verify a stored file", "file", name.String(), "cause", err.Error())
		}
	}
	return err
}
