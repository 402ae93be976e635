// Package index keeps the packages of SBOMs in SQLite. Images share most of their packages, so each
// is stored once, and an SBOM is only a list of them.
package index

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	_ "modernc.org/sqlite" // the driver
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// format is the schema's version. An index of another is rebuilt from the stores, which loses nothing.
const format = 1

const schema = `
CREATE TABLE IF NOT EXISTS packages (id INTEGER PRIMARY KEY, name TEXT, version TEXT, purl TEXT, licenses TEXT);
CREATE TABLE IF NOT EXISTS terms (kind INTEGER, term TEXT, package INTEGER, PRIMARY KEY (kind, term, package)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS documents (checksum TEXT PRIMARY KEY, packages BLOB);
PRAGMA user_version = 1;`

// ID identifies a package by all that is known of it.
type ID int64

// Document is the packages of one SBOM, sorted.
type Document []ID

// Index is safe for concurrent use.
type Index struct {
	db *sql.DB
	// writing is held by the one writer that SQLite allows.
	writing sync.Mutex

	mu        sync.RWMutex
	documents map[string]Document
}

// Open returns the index in dir. One that is damaged, or of another format, is replaced by an empty one.
func Open(ctx context.Context, dir string) (*Index, error) {
	file, err := filepath.Abs(filepath.Join(dir, "index.db"))
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	index, err := open(ctx, file)
	if err == nil || ctx.Err() != nil {
		return index, err
	}
	log.FromContext(ctx).Info("Rebuilding the index", "cause", err.Error())
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Remove(file + suffix) // opening says if it is still there
	}
	return open(ctx, file)
}

func open(ctx context.Context, file string) (*Index, error) {
	source := url.URL{Scheme: "file", Path: file, RawQuery: "_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)&_pragma=cache_size(-8000)"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(3)
	db.SetMaxIdleConns(3)
	index := &Index{db: db, documents: map[string]Document{}}
	if err := index.load(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", file, err), db.Close())
	}
	return index, nil
}

func (x *Index) load(ctx context.Context) error {
	var (
		version int
		health  string
	)
	if err := x.db.QueryRowContext(ctx, "SELECT * FROM pragma_user_version, pragma_quick_check").Scan(&version, &health); err != nil {
		return err
	} else if version != 0 && version != format || health != "ok" {
		return fmt.Errorf("its format is %d, and its check says %.100q", version, health)
	}
	if _, err := x.db.ExecContext(ctx, schema); err != nil {
		return err
	}
	return x.each(ctx, "SELECT checksum, packages FROM documents", nil, func(rows *sql.Rows) error {
		var (
			checksum string
			packed   []byte
		)
		if err := rows.Scan(&checksum, &packed); err != nil {
			return err
		}
		x.documents[checksum] = make(Document, len(packed)/8)
		return binary.Read(strings.NewReader(string(packed)), binary.LittleEndian, x.documents[checksum])
	})
}

func (x *Index) each(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := x.db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Document returns the SBOM with a checksum, if it has been added.
func (x *Index) Document(checksum string) (document Document, ok bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	document, ok = x.documents[checksum]
	return document, ok
}

// Bounds on what one package of a foreign SBOM can take.
const maxText, maxLicenses = 1024, 100

func clip(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxText)], "\x00", "\uFFFD"), "")
}

// Add stores an SBOM's packages, all or none.
func (x *Index) Add(ctx context.Context, checksum string, packages []sbom.Package) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	addPackage, err := tx.PrepareContext(ctx, "INSERT OR IGNORE INTO packages VALUES (?, ?, ?, ?, ?)")
	addTerm, termErr := tx.PrepareContext(ctx, "INSERT OR IGNORE INTO terms VALUES (?, ?, ?)")
	if err = errors.Join(err, termErr); err != nil {
		return err
	}
	document := make(Document, len(packages))
	for i, p := range packages {
		if document[i], err = insert(addPackage, addTerm, p); err != nil {
			return err
		}
	}
	slices.Sort(document)
	document = slices.Clip(slices.Compact(document))
	packed, _ := binary.Append([]byte{}, binary.LittleEndian, document) // integers always encode
	if _, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO documents VALUES (?, ?)", checksum, packed); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.documents[checksum] = document
	return nil
}

func insert(addPackage, addTerm *sql.Stmt, whole sbom.Package) (ID, error) {
	p := sbom.Package{Name: clip(whole.Name), Version: clip(whole.Version), PURL: clip(whole.PURL)}
	for _, license := range whole.Licenses[:min(len(whole.Licenses), maxLicenses)] {
		p.Licenses = append(p.Licenses, strings.ReplaceAll(clip(license), "\n", " "))
	}
	licenses := strings.Join(p.Licenses, "\n")
	sum := sha256.Sum256([]byte(strings.Join([]string{p.Name, p.Version, p.PURL, licenses}, "\x00")))
	id := int64(binary.LittleEndian.Uint64(sum[:]))
	result, err := addPackage.Exec(id, p.Name, p.Version, p.PURL, licenses)
	if err != nil {
		return 0, err
	}
	if added, _ := result.RowsAffected(); added > 0 {
		for kind, terms := range termsOf(p) {
			for _, term := range terms {
				if _, err := addTerm.Exec(kind, term, id); err != nil {
					return 0, err
				}
			}
		}
	}
	return ID(id), nil
}
