// Package index stores the packages of SBOMs in SQLite. Package ingest adds each SBOM under its checksum, and package
// query searches the packages by name or licence. The index knows nothing about images or workloads.
//
// Images share most of their packages, so each distinct package is stored once, and an SBOM is only a list of package
// IDs. Those lists and the search terms are also kept in memory. The index is a cache: if it is lost, ingest reads
// the stored SBOMs again.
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
	"sync/atomic"

	_ "modernc.org/sqlite" // registers the "sqlite" driver
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// schemaVersion must equal the user_version in schema. An index with another version is discarded and rebuilt.
const schemaVersion = 2

const schema = `
CREATE TABLE IF NOT EXISTS packages (
	id INTEGER PRIMARY KEY, name TEXT, version TEXT, purl TEXT, namespace TEXT, path TEXT, licenses TEXT
);
CREATE TABLE IF NOT EXISTS terms (
	kind INTEGER, term TEXT, package INTEGER, PRIMARY KEY (kind, term, package)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS documents (checksum TEXT PRIMARY KEY, packages BLOB, details TEXT);
PRAGMA user_version = 2;`

// pragmas trade durability for speed, because the index can be rebuilt.
const pragmas = "_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)" +
	"&_pragma=synchronous(off)&_pragma=cache_size(-8000)"

const maxConnections = 3

// ID identifies a package. It is a hash of all the package's fields.
type ID int64

// idSize is the number of bytes that an ID takes in the documents table.
const idSize = 8

// Document is an indexed SBOM. It does not change after it has been added.
type Document struct {
	// Packages is sorted. It is stored in a binary column, and the other fields are stored as JSON.
	Packages   []ID              `json:"-"`
	Unreadable []sbom.Unreadable `json:"unreadable,omitempty"`
	// UnknownLicenses counts the packages that have no licence.
	UnknownLicenses int `json:"unknownLicenses,omitempty"`
}

// Index is the database of packages. It is safe for concurrent use.
type Index struct {
	db *sql.DB
	// writeMu serializes Add and Prune, because SQLite allows only one writer.
	writeMu sync.Mutex

	// mu guards the in-memory copies below.
	mu sync.RWMutex
	// documents is keyed by the SBOM's checksum.
	documents map[string]*Document
	terms     [termKindCount]termSet

	// generation is increased after each change of documents.
	generation atomic.Uint64
}

// Generation returns a counter that increases after a document has been added or removed.
func (x *Index) Generation() uint64 { return x.generation.Load() }

// Open opens or creates the index in dir. It replaces an index that is damaged, or that has another schema version,
// with an empty one.
func Open(ctx context.Context, dir string) (*Index, error) {
	file, err := filepath.Abs(filepath.Join(dir, "index.db"))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}

	index, err := openFile(ctx, file)
	if err == nil || ctx.Err() != nil {
		return index, err
	}

	log.FromContext(ctx).Info("Rebuilding the index", "cause", err.Error())
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Remove(file + suffix) // if the damaged file remains, opening it fails again
	}
	return openFile(ctx, file)
}

func openFile(ctx context.Context, file string) (*Index, error) {
	source := url.URL{Scheme: "file", Path: file, RawQuery: pragmas}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)

	index := &Index{db: db, documents: map[string]*Document{}}
	if err := index.load(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", file, err), db.Close())
	}
	return index, nil
}

// Close closes the database.
func (x *Index) Close() error { return x.db.Close() }

// Document returns the SBOM with the given checksum, if it has been added.
func (x *Index) Document(checksum string) (*Document, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	document, ok := x.documents[checksum]
	return document, ok
}

func (x *Index) load(ctx context.Context) error {
	if err := x.checkDatabase(ctx); err != nil {
		return err
	}
	if _, err := x.db.ExecContext(ctx, schema); err != nil {
		return err
	}
	if err := x.loadTerms(ctx); err != nil {
		return err
	}
	return x.loadDocuments(ctx)
}

func (x *Index) checkDatabase(ctx context.Context) error {
	var (
		version   int
		integrity string
	)
	row := x.db.QueryRowContext(ctx, "SELECT * FROM pragma_user_version, pragma_quick_check")
	if err := row.Scan(&version, &integrity); err != nil {
		return err
	}

	// A new database has version 0.
	compatible := version == 0 || version == schemaVersion
	if !compatible || integrity != "ok" {
		return fmt.Errorf("its schema version is %d, and its integrity check says %.100q", version, integrity)
	}
	return nil
}

func (x *Index) loadDocuments(ctx context.Context) error {
	return x.forEachRow(ctx, "SELECT checksum, packages, details FROM documents", nil, func(rows *sql.Rows) error {
		var (
			checksum           string
			packedIDs, details []byte
		)
		if err := rows.Scan(&checksum, &packedIDs, &details); err != nil {
			return err
		}

		document := &Document{Packages: make([]ID, len(packedIDs)/idSize)}
		x.documents[checksum] = document
		return errors.Join(
			json.Unmarshal(details, document),
			binary.Read(bytes.NewReader(packedIDs), binary.LittleEndian, document.Packages),
		)
	})
}

func (x *Index) forEachRow(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error {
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

// jsonArray encodes a list as one SQL parameter, which a statement expands with json_each.
func jsonArray[T string | ID](values []T) string {
	data, _ := json.Marshal(values) // strings and integers always encode
	return string(data)
}
