package sbomstore

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// maxFirstSeenSize limits what a restore holds in memory. It is room for about 20 million findings.
const maxFirstSeenSize = 256 << 20

// backUpFirstSeen adds when the findings of each indexed SBOM were first seen.
func (s *Store) backUpFirstSeen(ctx context.Context, archive *backup.Writer) error {
	for _, checksum := range s.Index.Checksums() {
		history, err := s.Findings.FirstSeen(ctx, checksum)
		if err == nil && len(history) > 0 {
			name := backup.FirstSeenDir + strings.Replace(checksum, ":", "-", 1)
			err = archive.Add(name, int64(len(history)), bytes.NewReader(history))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *restoration) readFirstSeen(entry string, content io.Reader) error {
	checksum := strings.Replace(strings.TrimPrefix(entry, backup.FirstSeenDir), "-", ":", 1)
	if !sbomfile.RecordOf(checksum).Valid() {
		return fmt.Errorf("%w: it has the unknown entry %.200q", backup.ErrInvalid, entry)
	}
	data, err := io.ReadAll(io.LimitReader(content, int64(maxFirstSeenSize-r.firstSeenSize+1)))
	if r.firstSeenSize += len(data); r.firstSeenSize > maxFirstSeenSize {
		return fmt.Errorf("%w: %s holds more than %d MiB", backup.ErrInvalid, backup.FirstSeenDir, maxFirstSeenSize>>20)
	}
	if err == nil {
		err = findings.ValidateTimes(data)
	}
	if err != nil {
		return fmt.Errorf("%w: %s: %w", backup.ErrInvalid, entry, err)
	}
	r.firstSeen = append(r.firstSeen, storage.FirstSeen{Checksum: checksum, Data: data})
	return nil
}
