package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const selectSBOMs = `
SELECT checksum, format, stored_at, recorded, unused_since,
	(SELECT json_group_array(json_object('tokenID', token_id, 'scan', scan)) FROM uploads WHERE checksum = s.checksum),
	(SELECT json_group_array(json_object('digest', digest, 'platform', platform, 'scan', scan))
		FROM image_sboms JOIN images ON id = image WHERE checksum = s.checksum)
FROM sboms s `

// MergeSBOMs implements storage.SBOMs.
func (db *DB) MergeSBOMs(ctx context.Context, sboms ...storage.SBOM) error {
	return db.write(ctx, func(tx *sql.Tx) error {
		for i := range sboms {
			if err := execAll(ctx, tx, mergeStatements(&sboms[i])...); err != nil {
				return err
			}
		}
		return nil
	})
}

func mergeStatements(s *storage.SBOM) []statement {
	statements := []statement{newStatement(`INSERT INTO sboms VALUES (?, ?, ?, ?, NULL)
		ON CONFLICT DO UPDATE SET recorded = max(recorded, excluded.recorded), unused_since = NULL`,
		s.Checksum, s.Format, s.StoredAt.Unix(), s.Recorded)}
	for _, upload := range s.Uploads {
		statements = append(statements,
			newStatement("INSERT OR IGNORE INTO uploads VALUES (?, ?, ?)", s.Checksum, upload.TokenID, upload.Scan))
	}
	for _, image := range s.Images {
		statements = append(statements,
			newStatement("INSERT OR IGNORE INTO images (digest, platform) VALUES (?, ?)", image.Digest, image.Platform),
			newStatement("INSERT OR IGNORE INTO image_sboms SELECT ?, id, ? FROM images WHERE digest = ? AND platform = ?",
				s.Checksum, image.Scan, image.Digest, image.Platform))
	}
	return statements
}

// SBOM implements storage.SBOMs.
func (db *DB) SBOM(ctx context.Context, checksum string) (storage.SBOM, error) {
	sboms, err := selectRows(ctx, db, scanSBOM, selectSBOMs+"WHERE checksum = ?", checksum)
	if len(sboms) == 0 {
		return storage.SBOM{}, err
	}
	return sboms[0], err
}

// ListSBOMs implements storage.SBOMs.
func (db *DB) ListSBOMs(ctx context.Context) ([]storage.SBOM, error) {
	return selectRows(ctx, db, scanSBOM, selectSBOMs+"ORDER BY checksum")
}

func scanSBOM(rows *sql.Rows, s *storage.SBOM) error {
	var (
		storedAt        int64
		unusedSince     sql.NullInt64
		uploads, images []byte
	)
	if err := rows.Scan(&s.Checksum, &s.Format, &storedAt, &s.Recorded, &unusedSince, &uploads, &images); err != nil {
		return err
	}
	s.StoredAt = time.Unix(storedAt, 0).UTC()
	if unusedSince.Valid {
		s.UnusedSince = time.Unix(unusedSince.Int64, 0).UTC()
	}
	return errors.Join(json.Unmarshal(uploads, &s.Uploads), json.Unmarshal(images, &s.Images))
}

// UploadedWith implements storage.SBOMs.
func (db *DB) UploadedWith(ctx context.Context, tokenID string) ([]string, error) {
	return selectColumn[string](ctx, db, "SELECT checksum FROM uploads WHERE token_id = ?", tokenID)
}

// MarkUnused implements storage.SBOMs.
func (db *DB) MarkUnused(ctx context.Context, checksums []string, since time.Time) error {
	const update = "UPDATE sboms SET unused_since = ? WHERE unused_since IS NULL AND checksum" + inList
	return db.writeAll(ctx, newStatement(update, since.Unix(), jsonArray(checksums)))
}

// DeleteSBOM implements storage.SBOMs.
func (db *DB) DeleteSBOM(ctx context.Context, checksum string) error {
	return db.writeAll(ctx,
		newStatement("PRAGMA defer_foreign_keys = on"), // The images go first, while their links can still be read.
		newStatement(`DELETE FROM images WHERE id IN (SELECT image FROM image_sboms WHERE checksum = ?1)
			AND NOT EXISTS (SELECT 1 FROM image_sboms WHERE image = id AND checksum != ?1)`, checksum),
		newStatement("DELETE FROM sboms WHERE checksum = ?", checksum),
		newStatement("DELETE FROM histories WHERE checksum = ?", checksum),
	)
}
