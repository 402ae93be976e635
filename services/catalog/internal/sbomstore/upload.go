package sbomstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// MaxUploadsPerToken is how many different SBOMs one Job may store. Each pod of the Job makes a new one.
const MaxUploadsPerToken = 4

// ErrTooManyUploads means that a Job's token is used up.
var ErrTooManyUploads = fmt.Errorf("a Job may store at most %d SBOMs", MaxUploadsPerToken)

// Upload stores an SBOM of up to limit bytes that a Job sends. It returns once the SBOM is on disk. An SBOM that is
// refused leaves nothing behind.
func (s *Store) Upload(ctx context.Context, name sbomfile.Name, by storage.Upload, body io.Reader, limit int64) error {
	if err := s.checkQuota(ctx, by.TokenID, name.Checksum); err != nil {
		return err
	}
	staged, err := s.Files.Stage(name, body, limit)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := s.validate(ctx, staged); err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	// The same token may have stored other SBOMs in the meantime.
	if err := s.checkQuota(ctx, by.TokenID, name.Checksum); err != nil {
		return err
	}
	if err := staged.Commit(); err != nil {
		return err
	}
	row := s.newRow(name)
	row.Uploads = []storage.Upload{by}
	// A client that hangs up now must not get a file that is not counted.
	return s.rows.MergeSBOMs(context.WithoutCancel(ctx), row)
}

func (s *Store) checkQuota(ctx context.Context, tokenID, checksum string) error {
	uploaded, err := s.rows.UploadedWith(ctx, tokenID)
	if len(uploaded) >= MaxUploadsPerToken && !slices.Contains(uploaded, checksum) {
		return ErrTooManyUploads
	}
	return err
}

// WasUploadedWith reports whether a token has stored an SBOM.
func (s *Store) WasUploadedWith(ctx context.Context, tokenID, checksum string) (bool, error) {
	uploaded, err := s.rows.UploadedWith(ctx, tokenID)
	return slices.Contains(uploaded, checksum), err
}

func (s *Store) validate(ctx context.Context, staged *sbomfile.Staged) error {
	return s.parsers.run(ctx, func(p *parser) error {
		_, err := p.parse(ctx, staged.Name, staged.Read)
		return err
	})
}

// UploadRecord stores the scan record of a stored SBOM. If the SBOM has a record, that one stays.
func (s *Store) UploadRecord(ctx context.Context, checksum string, body io.Reader, limit int64) error {
	if _, err := s.Files.Find(checksum); err != nil {
		return err
	}
	staged, err := s.Files.Stage(sbomfile.RecordOf(checksum), body, limit)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := s.validate(ctx, staged); err != nil {
		return err
	}
	return s.addIfMissing(context.WithoutCancel(ctx), staged)
}

// addIfMissing commits a file unless the store has it. A record that arrives late adds its details to the index, and
// the SBOM is matched again.
func (s *Store) addIfMissing(ctx context.Context, staged *sbomfile.Staged) error {
	added, err := s.commitIfMissing(staged)
	if err != nil || !added {
		return err
	}
	err = s.Archive.Invalidate(ctx, staged.Name.Checksum)
	if _, indexed := s.Index.Document(staged.Name.Checksum); err != nil || !indexed {
		return err
	}
	if err := s.Findings.Invalidate(ctx, staged.Name.Checksum); err != nil {
		return err
	}
	name, err := s.Files.Find(staged.Name.Checksum)
	if errors.Is(err, sbomfile.ErrMissing) {
		return nil // A backup can have the record before the SBOM, which is then indexed in its turn.
	}
	if err != nil {
		return err
	}
	return s.IndexFile(ctx, name)
}

func (s *Store) commitIfMissing(staged *sbomfile.Staged) (added bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Files.Verify(staged.Name); !errors.Is(err, sbomfile.ErrMissing) {
		return false, err
	}
	return true, staged.Commit()
}
