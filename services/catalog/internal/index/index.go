// Package index keeps the packages of SBOMs in SQLite. Images share most of their packages, so each
// is stored once, and an SBOM is only a list of them.
package index

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	_ "modernc.org/sqlite" // the driver
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// format is the schema's version. An index of another is rebuilt from the stores, which loses nothing.
const format = 2

const schema = `
CREATE TABLE IF NOT EXISTS packages (id INTEGER PRIMARY KEY, name TEXT, version TEXT, purl TEXT, namespace TEXT, path TEXT, licenses TEXT);
CREATE TABLE IF NOT EXISTS terms (kind INTEGER, term TEXT, package INTEGER, PRIMARY KEY (kind, term, package)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS documents (checksum TEXT PRIMARY KEY, packages BLOB, details TEXT);
PRAGMA user_version = 2;`

// ID identifies a package by all that is known of it.
type ID int64

// Document is one SBOM.
type Document struct {
	// Packages are sorted.
	Packages   []ID              `json:"-"`
	Unreadable []sbom.Unreadable `json:"unreadable,omitempty"`
	// UnknownLicenses counts the packages that have no licence.
	UnknownLicenses int `json:"unknownLicenses,omitempty"`
}

// Index is safe for concurrent use.
type Index struct {
	db *sql.DB
	// writing is held by the one writer that SQLite allows.
	writing sync.Mutex

	mu        sync.RWMutex
	documents map[string]*Document
	// terms holds the distinct terms of each kind, for searches that a key cannot serve. The lists only grow or are replaced.
	terms [2][]string
	known [2]map[string]bool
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
	index := &Index{db: db, documents: map[string]*Document{}}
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
	if err := x.loadTerms(ctx); err != nil {
		return err
	}
	return x.each(ctx, "SELECT checksum, packages, details FROM documents", nil, func(rows *sql.Rows) error {
		var (
			checksum        string
			packed, details []byte
		)
		if err := rows.Scan(&checksum, &packed, &details); err != nil {
			return err
		}
		document := &Document{Packages: make([]ID, len(packed)/8)}
		x.documents[checksum] = document
		return errors.Join(json.Unmarshal(details, document), binary.Read(bytes.NewReader(packed), binary.LittleEndian, document.Packages))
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
func (x *Index) Document(checksum string) (document *Document, ok bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	document, ok = x.documents[checksum]
	return document, ok
}

// Close closes the database.
func (x *Index) Close() error { return x.db.Close() }
