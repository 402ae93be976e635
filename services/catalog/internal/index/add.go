package index

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
)

// Bounds on what one package of a foreign SBOM can take.
const maxText, maxLicenses = 1024, 100

func clip(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxText)], "\x00", "\uFFFD"), "")
}

// Add stores an SBOM's packages, all or none.
func (x *Index) Add(ctx context.Context, checksum string, read *sbom.Document) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	var w writer
	var termErr error
	w.addPackage, err = tx.PrepareContext(ctx, "INSERT OR IGNORE INTO packages VALUES (?, ?, ?, ?, ?, ?, ?)")
	w.addTerm, termErr = tx.PrepareContext(ctx, "INSERT OR IGNORE INTO terms VALUES (?, ?, ?)")
	if err = errors.Join(err, termErr); err != nil {
		return err
	}
	document := &Document{Packages: make([]ID, len(read.Packages))}
	for i, p := range read.Packages {
		if document.Packages[i], err = w.insert(p); err != nil {
			return err
		} else if len(p.Licenses) == 0 {
			document.UnknownLicenses++
		}
	}
	for _, file := range read.Unreadable {
		file.Path, file.Reason = strings.Clone(clip(file.Path)), strings.Clone(clip(file.Reason))
		document.Unreadable = append(document.Unreadable, file)
	}
	slices.Sort(document.Packages)
	document.Packages = slices.Clip(slices.Compact(document.Packages))
	packed, _ := binary.Append([]byte{}, binary.LittleEndian, document.Packages) // integers and strings always encode
	details, _ := json.Marshal(document)
	if _, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", checksum, packed, details); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.documents[checksum] = document
	for kind, terms := range w.terms {
		for _, term := range terms {
			if !x.known[kind][term] {
				x.known[kind][term], x.terms[kind] = true, append(x.terms[kind], term)
			}
		}
	}
	return nil
}

type writer struct {
	addPackage, addTerm *sql.Stmt
	// terms are those of the packages that were new.
	terms [2][]string
}

func (w *writer) insert(whole sbom.Package) (ID, error) {
	p := sbom.Package{Name: clip(whole.Name), Version: clip(whole.Version), PURL: clip(whole.PURL), Group: clip(whole.Group), Path: clip(whole.Path)}
	for _, license := range whole.Licenses[:min(len(whole.Licenses), maxLicenses)] {
		p.Licenses = append(p.Licenses, strings.ReplaceAll(clip(license), "\n", " "))
	}
	licenses := strings.Join(p.Licenses, "\n")
	sum := sha256.Sum256([]byte(strings.Join([]string{p.Name, p.Version, p.PURL, p.Group, p.Path, licenses}, "\x00")))
	id := int64(binary.LittleEndian.Uint64(sum[:]))
	result, err := w.addPackage.Exec(id, p.Name, p.Version, p.PURL, p.Group, p.Path, licenses)
	if err != nil {
		return 0, err
	} else if added, _ := result.RowsAffected(); added == 0 {
		return ID(id), nil
	}
	for kind, terms := range [2][]string{ByName: match.Keys(p), ByLicense: p.Licenses} {
		w.terms[kind] = append(w.terms[kind], terms...)
		for _, term := range terms {
			if _, err := w.addTerm.Exec(kind, term, id); err != nil {
				return 0, err
			}
		}
	}
	return ID(id), nil
}
