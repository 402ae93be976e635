package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const (
	// licenseSeparator joins a package's licences in one column.
	licenseSeparator = "\n"
	// idSize is the number of bytes that a package's ID takes in the documents table.
	idSize = 8
)

// packageTables implements storage.PackageSet with a pair of tables.
type packageTables struct {
	db              *DB
	packages, terms string
}

func (t packageTables) selectPackages() string {
	return "SELECT id, name, version, purl, namespace, path, licenses FROM " + t.packages + " WHERE id"
}

// MissingPackages implements storage.PackageSet.
func (t packageTables) MissingPackages(ctx context.Context, ids []storage.PackageID) ([]storage.PackageID, error) {
	query := "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM " + t.packages + " p WHERE p.id = value)"
	return selectColumn[storage.PackageID](ctx, t.db, query, jsonArray(ids))
}

// PutDocument implements storage.Packages.
func (db *DB) PutDocument(
	ctx context.Context, document storage.Document, details []byte, missing []storage.NewPackage,
) error {
	packedIDs := make([]byte, 0, idSize*len(document.Packages))
	for _, id := range document.Packages {
		packedIDs = binary.LittleEndian.AppendUint64(packedIDs, uint64(id))
	}
	return db.write(ctx, func(tx *sql.Tx) error {
		if err := db.insertPackages(ctx, tx, missing); err != nil {
			return err
		}
		return execAll(ctx, tx,
			newStatement("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", document.Checksum, packedIDs, document.Summary),
			newStatement("INSERT OR REPLACE INTO document_details VALUES (?, ?)", document.Checksum, details),
		)
	})
}

// insertPackages runs its statements without ctx, because the driver starts a goroutine to watch each one's context.
func (t packageTables) insertPackages(ctx context.Context, tx *sql.Tx, packages []storage.NewPackage) error {
	insertPackage, err := tx.PrepareContext(ctx, "INSERT OR IGNORE INTO "+t.packages+" VALUES (?, ?, ?, ?, ?, ?, ?)")
	if err != nil {
		return err
	}
	insertTerm, err := tx.PrepareContext(ctx, "INSERT OR IGNORE INTO "+t.terms+" VALUES (?, ?, ?)")
	if err != nil {
		return err
	}

	for i := range packages {
		if err := ctx.Err(); err != nil {
			return err
		}
		p := &packages[i]
		licenses := strings.Join(p.Licenses, licenseSeparator)
		if _, err := insertPackage.Exec(int64(p.ID), p.Name, p.Version, p.PURL, p.Group, p.Path, licenses); err != nil {
			return err
		}
		if err := insertTerms(insertTerm, p); err != nil {
			return err
		}
	}
	return nil
}

func insertTerms(insert *sql.Stmt, p *storage.NewPackage) error {
	for kind, terms := range p.Terms {
		for _, term := range terms {
			if _, err := insert.Exec(kind, term, int64(p.ID)); err != nil {
				return err
			}
		}
	}
	return nil
}

// DeleteDocuments implements storage.Packages.
func (db *DB) DeleteDocuments(ctx context.Context, checksums []string, packages []storage.PackageID) error {
	return db.writeAll(ctx,
		newStatement("DELETE FROM documents WHERE checksum"+inList, jsonArray(checksums)),
		newStatement("DELETE FROM document_details WHERE checksum"+inList, jsonArray(checksums)),
		newStatement("DELETE FROM packages WHERE id"+inList, jsonArray(packages)),
		newStatement("DELETE FROM terms WHERE package"+inList, jsonArray(packages)),
	)
}

// Documents implements storage.Packages.
func (db *DB) Documents(ctx context.Context) ([]storage.Document, error) {
	return selectRows(ctx, db, scanDocument, "SELECT checksum, packages, summary FROM documents")
}

func scanDocument(rows *sql.Rows, document *storage.Document) error {
	var packedIDs []byte
	if err := rows.Scan(&document.Checksum, &packedIDs, &document.Summary); err != nil {
		return err
	}
	if len(packedIDs)%idSize != 0 || !json.Valid(document.Summary) {
		return fmt.Errorf("the document %.80q cannot be decoded", document.Checksum)
	}
	document.Packages = make([]storage.PackageID, len(packedIDs)/idSize)
	for i := range document.Packages {
		document.Packages[i] = storage.PackageID(binary.LittleEndian.Uint64(packedIDs[i*idSize:]))
	}
	return nil
}

// Details implements storage.Packages.
func (db *DB) Details(ctx context.Context, checksum string) ([]byte, error) {
	details, err := selectColumn[[]byte](ctx, db, "SELECT details FROM document_details WHERE checksum = ?", checksum)
	if len(details) == 0 {
		return nil, err
	}
	return details[0], err
}

// Terms implements storage.PackageSet. It seeks from each term to the next, and so skips the rows of its packages.
func (t packageTables) Terms(ctx context.Context, kind storage.TermKind) ([]string, error) {
	const query = `WITH RECURSIVE found(value) AS (
		SELECT min(term) FROM %[1]s WHERE kind = ?1
		UNION ALL
		SELECT (SELECT min(term) FROM %[1]s WHERE kind = ?1 AND term > value) FROM found WHERE value IS NOT NULL
	) SELECT value FROM found WHERE value IS NOT NULL`
	return selectColumn[string](ctx, t.db, fmt.Sprintf(query, t.terms), kind)
}

// PackagesWith implements storage.PackageSet.
func (t packageTables) PackagesWith(
	ctx context.Context, kind storage.TermKind, term string,
) ([]storage.PackageID, error) {
	query := "SELECT package FROM " + t.terms + " WHERE kind = ? AND term = ?"
	return selectColumn[storage.PackageID](ctx, t.db, query, kind, term)
}

// Search implements storage.PackageSet.
func (t packageTables) Search(
	ctx context.Context, kind storage.TermKind, terms []string, limit int,
) ([]storage.Package, error) {
	query := t.selectPackages() + " IN (SELECT package FROM " + t.terms + " WHERE kind = ? AND term" + inList + ") LIMIT ?"
	return selectRows(ctx, t.db, scanPackage, query, kind, jsonArray(terms), limit)
}

// Packages implements storage.PackageSet.
func (t packageTables) Packages(ctx context.Context, ids []storage.PackageID) ([]storage.Package, error) {
	return selectRows(ctx, t.db, scanPackage, t.selectPackages()+inList, jsonArray(ids))
}

func scanPackage(rows *sql.Rows, p *storage.Package) error {
	var licenses string
	err := rows.Scan((*int64)(&p.ID), &p.Name, &p.Version, &p.PURL, &p.Group, &p.Path, &licenses)
	if licenses != "" {
		p.Licenses = strings.Split(licenses, licenseSeparator)
	}
	return err
}
