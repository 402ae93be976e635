// Package storage defines what the catalog needs from a database. Package sqlite implements it, and package
// storagetest holds the contract that every implementation must pass.
//
// The database has six parts. Package sbomstore keeps the rows that say who stored each SBOM and which images have
// it. Package index keeps the packages, which it derives from the SBOMs. Package findings keeps the matcher's results,
// and package announce what subscribers have been told about them. Package history keeps what ran and when, and package
// archive the packages and findings of those images.
package storage

import (
	"context"
	"errors"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

var (
	// ErrFull marks a write that failed for lack of space. It has changed nothing.
	ErrFull = errors.New("the catalog's disk is full")
	// ErrDamaged marks a database whose content cannot be trusted.
	ErrDamaged = errors.New("the catalog's database is damaged")
)

// Database is safe for concurrent use. Each write is atomic, and is durable when it returns. One that fails
// because its context has ended has changed nothing.
type Database interface {
	SBOMs
	Packages
	Findings
	Announcements
	Periods
	Archive
}

// SBOMs holds a row for each stored SBOM.
type SBOMs interface {
	// MergeSBOMs adds the SBOMs, and their uploads and images, to what is stored. An SBOM that exists keeps its format
	// and StoredAt, and stays Recorded. The UnusedSince of each is cleared.
	MergeSBOMs(ctx context.Context, sboms ...SBOM) error
	// SBOM returns the zero value if there is no such SBOM.
	SBOM(ctx context.Context, checksum string) (SBOM, error)
	// ListSBOMs returns every SBOM, sorted by checksum.
	ListSBOMs(ctx context.Context) ([]SBOM, error)
	// UploadedWith returns the checksums of the SBOMs that were uploaded with a token.
	UploadedWith(ctx context.Context, tokenID string) ([]string, error)
	// MarkUnused sets UnusedSince for those of the SBOMs that do not have it.
	MarkUnused(ctx context.Context, checksums []string, since time.Time) error
	// DeleteSBOM deletes an SBOM with its uploads and its FirstSeen, and the images that have no other SBOM.
	DeleteSBOM(ctx context.Context, checksum string) error
}

// SBOM describes a stored SBOM. Its JSON is part of the backup format. Times are kept to the second.
type SBOM struct {
	Checksum string    `json:"checksum"`
	Format   string    `json:"format"`
	StoredAt time.Time `json:"storedAt"`
	// Recorded is true if an ImageScan has, or may have, referred to the SBOM.
	Recorded bool `json:"recorded,omitempty"`
	// UnusedSince is when the catalog found that no ImageScan refers to the SBOM.
	UnusedSince time.Time `json:"unusedSince,omitzero"`
	Uploads     []Upload  `json:"uploads,omitempty"`
	Images      []Image   `json:"images,omitempty"`
}

// Upload says that a Job sent an SBOM.
type Upload struct {
	// TokenID identifies the Job's token, which cannot be derived from it.
	TokenID string `json:"tokenID"`
	// Scan is the Job's NamespaceScan, as namespace/name.
	Scan string `json:"scan"`
}

// Image says that one of a scan's ImageScans gave an SBOM to an image. A digest and platform is stored once, however
// many scans and SBOMs it has.
type Image struct {
	// Digest is that of the platform's manifest.
	Digest   string `json:"digest"`
	Platform string `json:"platform"`
	Scan     string `json:"scan"`
}

// Packages holds the packages of the SBOMs that are in use.
type Packages interface {
	PackageSet
	// PutDocument adds or replaces a document, and adds those of its packages that are missing.
	PutDocument(ctx context.Context, document Document, details []byte, missing []NewPackage) error
	// DeleteDocuments deletes documents with their details, and packages with their terms.
	DeleteDocuments(ctx context.Context, checksums []string, packages []PackageID) error
	// Documents returns every document.
	Documents(ctx context.Context) ([]Document, error)
	// Details returns what PutDocument was given, or nothing if there is no such document.
	Details(ctx context.Context, checksum string) ([]byte, error)
}

// PackageSet holds distinct packages, and the terms that find them.
type PackageSet interface {
	// MissingPackages returns those of the IDs that are not stored.
	MissingPackages(ctx context.Context, ids []PackageID) ([]PackageID, error)
	// Terms returns the distinct terms of a kind.
	Terms(ctx context.Context, kind TermKind) ([]string, error)
	// PackagesWith returns the IDs of the packages that have a term.
	PackagesWith(ctx context.Context, kind TermKind, term string) ([]PackageID, error)
	// Search returns up to limit packages that have any of the terms.
	Search(ctx context.Context, kind TermKind, terms []string, limit int) ([]Package, error)
	// Packages returns the packages with the given IDs.
	Packages(ctx context.Context, ids []PackageID) ([]Package, error)
}

// PackageID is a hash of the fields of a Package.
type PackageID int64

// TermKind is a kind of search term.
type TermKind int

// Package is stored once, however many SBOMs list it. It has no Details, which differ from image to image. Its text
// is valid UTF-8 without NUL bytes, and its licences contain no newline.
type Package struct {
	ID PackageID
	sbom.Package
}

// NewPackage is a package with the terms that find it.
type NewPackage struct {
	Package
	// Terms is indexed by TermKind.
	Terms [][]string
}

// Document is the list of an SBOM's packages.
type Document struct {
	Checksum string
	Packages []PackageID
	// Summary is JSON that belongs to package index.
	Summary []byte
}
