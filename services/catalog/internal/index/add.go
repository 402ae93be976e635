package index

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
)

// These limit the space that one package of an untrusted SBOM can take.
const (
	maxFieldLength = 1024
	maxLicenses    = 100
)

// licenseSeparator joins a package's licences in one column.
const licenseSeparator = "\n"

// Add stores an SBOM under its checksum, in one transaction.
func (x *Index) Add(ctx context.Context, checksum string, parsed *sbom.Document) error {
	x.writeMu.Lock()
	defer x.writeMu.Unlock()

	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit

	writer, err := newPackageWriter(ctx, tx)
	if err != nil {
		return err
	}
	document, err := writer.writeAll(parsed)
	if err != nil {
		return err
	}
	if err := insertDocument(ctx, tx, checksum, document); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}

	// The document and its terms become visible together. Otherwise a search could count the document as searched
	// and still miss its packages.
	x.mu.Lock()
	defer x.mu.Unlock()
	defer x.generation.Add(1)
	x.documents[checksum] = document
	for kind, terms := range writer.newTerms {
		for _, term := range terms {
			x.terms[kind].add(term)
		}
	}
	return nil
}

func insertDocument(ctx context.Context, tx *sql.Tx, checksum string, document *Document) error {
	// Neither encoding can fail for these types.
	packedIDs, _ := binary.Append([]byte{}, binary.LittleEndian, document.Packages)
	details, _ := json.Marshal(document)

	_, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", checksum, packedIDs, details)
	return err
}

// packageWriter inserts packages and their terms within one transaction.
type packageWriter struct {
	insertPackage *sql.Stmt
	insertTerm    *sql.Stmt
	// newTerms collects the terms of the packages that were not in the index before.
	newTerms [termKindCount][]string
}

func newPackageWriter(ctx context.Context, tx *sql.Tx) (*packageWriter, error) {
	insertPackage, err := tx.PrepareContext(ctx, "INSERT OR IGNORE INTO packages VALUES (?, ?, ?, ?, ?, ?, ?)")
	if err != nil {
		return nil, err
	}
	insertTerm, err := tx.PrepareContext(ctx, "INSERT OR IGNORE INTO terms VALUES (?, ?, ?)")
	if err != nil {
		return nil, err
	}
	return &packageWriter{insertPackage: insertPackage, insertTerm: insertTerm}, nil
}

// writeAll inserts an SBOM's packages, and returns the Document that lists them.
func (w *packageWriter) writeAll(parsed *sbom.Document) (*Document, error) {
	document := &Document{Packages: make([]ID, len(parsed.Packages))}
	for i := range parsed.Packages {
		p := &parsed.Packages[i]
		id, err := w.write(p)
		if err != nil {
			return nil, err
		}
		document.Packages[i] = id
		if len(p.Licenses) == 0 {
			document.UnknownLicenses++
		}
	}
	slices.Sort(document.Packages)
	document.Packages = slices.Clip(slices.Compact(document.Packages))

	for _, file := range parsed.Unreadable {
		// The Document stays in memory, and a substring would keep the whole original string alive.
		file.Path = strings.Clone(sanitize(file.Path))
		file.Reason = strings.Clone(sanitize(file.Reason))
		document.Unreadable = append(document.Unreadable, file)
	}
	return document, nil
}

// write inserts a package and its terms, unless the index already has the package.
func (w *packageWriter) write(original *sbom.Package) (ID, error) {
	p := sanitizePackage(original)
	licenses := strings.Join(p.Licenses, licenseSeparator)
	sum := sha256.Sum256([]byte(strings.Join([]string{p.Name, p.Version, p.PURL, p.Group, p.Path, licenses}, "\x00")))
	id := int64(binary.LittleEndian.Uint64(sum[:]))

	result, err := w.insertPackage.Exec(id, p.Name, p.Version, p.PURL, p.Group, p.Path, licenses)
	if err != nil {
		return 0, err
	}
	inserted, _ := result.RowsAffected() // the SQLite driver always knows the count
	if inserted == 0 {
		return ID(id), nil
	}

	for kind, terms := range [termKindCount][]string{ByName: match.Keys(p), ByLicense: p.Licenses} {
		w.newTerms[kind] = append(w.newTerms[kind], terms...)
		for _, term := range terms {
			if _, err := w.insertTerm.Exec(kind, term, id); err != nil {
				return 0, err
			}
		}
	}
	return ID(id), nil
}

func sanitizePackage(p *sbom.Package) sbom.Package {
	sanitized := sbom.Package{
		Name:    sanitize(p.Name),
		Version: sanitize(p.Version),
		PURL:    sanitize(p.PURL),
		Group:   sanitize(p.Group),
		Path:    sanitize(p.Path),
	}
	for _, license := range p.Licenses[:min(len(p.Licenses), maxLicenses)] {
		sanitized.Licenses = append(sanitized.Licenses, strings.ReplaceAll(sanitize(license), licenseSeparator, " "))
	}
	return sanitized
}

// sanitize truncates text to maxFieldLength, and makes it valid UTF-8 without NUL bytes.
func sanitize(text string) string {
	text = text[:min(len(text), maxFieldLength)]
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "")
}
