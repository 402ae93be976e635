package sbomstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Backup writes every intact file, every row and the history to out, and blocks no other call. It leaves out the
// packages and the findings, which are derived from the files, but not when each finding was first seen. The archive
// names each file that is damaged or cannot be read.
func (s *Store) Backup(ctx context.Context, out io.Writer) error {
	// Every SBOM that this history refers to is stored by now, if it ever will be.
	periods := s.History.Snapshot()
	names, err := s.Files.ListWithDamaged()
	if err != nil {
		return err
	}
	archive, err := backup.NewWriter(out, s.clock.Now())
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := s.backUpFile(archive, name); err != nil {
			return err
		}
	}
	if err := s.backUpRows(ctx, archive); err != nil {
		return err
	}
	if err := s.backUpFirstSeen(ctx, archive); err != nil {
		return err
	}
	if err := s.backUpHistory(ctx, periods, archive); err != nil {
		return err
	}
	return archive.Finish()
}

func entryOf(name sbomfile.Name) string {
	if name.Format == sbomfile.Record {
		return backup.RecordDir + name.String()
	}
	return backup.SBOMDir + name.String()
}

func (s *Store) backUpFile(archive *backup.Writer, name sbomfile.Name) error {
	file, err := s.openIntact(name)
	if err != nil {
		// A file whose retention has just ended is no loss.
		if !s.Files.IsDeleted(name) {
			archive.Skip(backup.Skipped{Name: entryOf(name), Cause: err.Error(), Damaged: errors.Is(err, sbomfile.ErrMissing)})
		}
		return nil //nolint:nilerr // The archive reports it.
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return archive.Add(entryOf(name), info.Size(), file)
}

// openIntact verifies a file first, because one damaged file would make the whole backup unusable.
func (s *Store) openIntact(name sbomfile.Name) (*os.File, error) {
	if err := s.Files.Verify(name); err != nil {
		return nil, err
	}
	return s.Files.OpenCompressed(name)
}

func (s *Store) backUpRows(ctx context.Context, archive *backup.Writer) error {
	rows, err := s.rows.ListSBOMs(ctx)
	if err != nil {
		return err
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for i := range rows {
		if err := encoder.Encode(&rows[i]); err != nil {
			return err
		}
	}
	return archive.Add(backup.RowsEntry, int64(lines.Len()), &lines)
}

// Restore adds a backup's files and rows to the store. It changes nothing until it has verified the whole backup. The
// retention of each restored SBOM starts again.
func (s *Store) Restore(ctx context.Context, in io.Reader) (backup.Summary, error) {
	r := &restoration{store: s}
	defer r.discard()
	summary, err := backup.Read(in, r.readEntry)
	if err != nil {
		return summary, err
	}

	// The rows go first, so that a sweep does not delete a file for the sake of its old row.
	s.mu.Lock()
	err = s.rows.MergeSBOMs(ctx, r.rows...)
	s.mu.Unlock()
	if err != nil {
		return summary, err
	}
	for _, staged := range r.files {
		if err := s.addIfMissing(ctx, staged); err != nil {
			return summary, err
		}
	}
	return summary, errors.Join(
		s.Findings.Restore(ctx, r.firstSeen),
		s.Archive.RestoreFirstKnown(ctx, r.firstKnown),
		s.History.Restore(ctx, &r.history),
	)
}

// restoration holds what a backup has and the store lacks.
type restoration struct {
	store *Store
	files []*sbomfile.Staged
	rows  []storage.SBOM

	firstSeen     []storage.FirstSeen
	firstSeenSize int

	history    history.Backup
	firstKnown []byte
}

func (r *restoration) discard() {
	for _, staged := range r.files {
		staged.Discard()
	}
}

func (r *restoration) readEntry(entry string, content io.Reader) error {
	if entry == backup.RowsEntry {
		return r.readRows(content)
	}
	if strings.HasPrefix(entry, backup.FirstSeenDir) {
		return r.readFirstSeen(entry, content)
	}
	if strings.HasPrefix(entry, backup.HistoryDir) {
		return r.readHistory(entry, content)
	}
	name, ok := sbomfile.ParseName(path.Base(entry))
	if !ok || entry != entryOf(name) {
		return fmt.Errorf("%w: it has the unknown entry %.200q", backup.ErrInvalid, entry)
	}
	if err := r.store.Files.Verify(name); !errors.Is(err, sbomfile.ErrMissing) {
		return err
	}

	decompressed := sbomfile.Decompress(content)
	defer decompressed.Close()
	staged, err := r.store.Files.Stage(name, decompressed, output.MaxSize)
	if errors.Is(err, sbomfile.ErrInvalid) || errors.Is(err, sbomfile.ErrIncomplete) {
		return fmt.Errorf("%w: %s: %w", backup.ErrInvalid, entry, err)
	}
	if err == nil {
		r.files = append(r.files, staged)
	}
	return err
}

func (r *restoration) readRows(content io.Reader) error {
	for decoder := json.NewDecoder(content); ; {
		var row storage.SBOM
		err := decoder.Decode(&row)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w: %s: %w", backup.ErrInvalid, backup.RowsEntry, err)
		}
		name := sbomfile.Name{Checksum: row.Checksum, Format: kusari.ScanFormat(row.Format)}
		if !name.Valid() {
			return fmt.Errorf("%w: it has an invalid row for %.80q", backup.ErrInvalid, row.Checksum)
		}
		r.rows = append(r.rows, row)
	}
}
