package index

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// These limit the space that one package of an untrusted SBOM can take.
const (
	maxFieldLength = sbom.MaxFieldLength
	maxLicenses    = 100
	maxDistroLikes = 16
)

// Add stores an SBOM under its checksum, in one transaction. It replaces what was added under that checksum before.
func (x *Index) Add(ctx context.Context, checksum string, parsed *sbom.Document) error {
	document, packages := NewDocument(checksum, parsed)
	summary, _ := json.Marshal(document) // It cannot fail for this type.
	details := encodeDetails(document.Packages, packages)

	x.writeMu.Lock()
	defer x.writeMu.Unlock()
	missing, err := x.Missing(ctx, slices.DeleteFunc(slices.Clone(document.Packages), x.stored.Has), packages)
	if err != nil {
		return err
	}

	row := storage.Document{Checksum: checksum, Packages: document.Packages, Summary: summary}
	writeCtx, cancel := withoutDeadline(ctx)
	defer cancel()
	if err := x.db.PutDocument(writeCtx, row, details, missing); err != nil {
		return err
	}
	x.stored.Insert(document.Packages...)
	x.unused.Delete(checksum)
	delete(x.evicted, checksum)
	x.publish(document, missing)
	return nil
}

// withoutDeadline ends only if ctx is cancelled. A write that ran out of time would do so again in every attempt.
func withoutDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return detached, func() {
		stop()
		cancel()
	}
}

func (x *Index) publish(document *Document, added []storage.NewPackage) {
	x.AddTerms(added)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.documents[document.checksum] = document
	x.generation.Add(1)
}

// NewDocument returns the Document of an SBOM, and its distinct packages.
func NewDocument(checksum string, parsed *sbom.Document) (*Document, map[ID]*sbom.Package) {
	document := &Document{checksum: checksum, Distro: sanitizeDistro(parsed.Distro), Layers: parsed.Layers}
	packages := make(map[ID]*sbom.Package, len(parsed.Packages))
	for i := range parsed.Packages {
		p := &parsed.Packages[i]
		id := idOf(sanitizePackage(p))
		if packages[id] == nil {
			packages[id] = p
		}
		if len(p.Licenses) == 0 {
			document.UnknownLicenses++
		}
	}
	document.Packages = slices.AppendSeq(make([]ID, 0, len(packages)), maps.Keys(packages))
	slices.Sort(document.Packages)

	for _, file := range parsed.Unreadable {
		file.Path = sanitize(file.Path)
		file.Reason = sanitize(file.Reason)
		document.Unreadable = append(document.Unreadable, file)
	}
	return document, packages
}

func idOf(p sbom.Package) ID {
	fields := []string{p.Name, p.Version, p.PURL, p.Group, p.Path, strings.Join(p.Licenses, "\n")}
	sum := sha256.Sum256([]byte(strings.Join(fields, "\x00")))
	return ID(binary.LittleEndian.Uint64(sum[:]))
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
		sanitized.Licenses = append(sanitized.Licenses, strings.ReplaceAll(sanitize(license), "\n", " "))
	}
	return sanitized
}

func sanitizeDistro(d *catalogapi.Distro) *catalogapi.Distro {
	if d == nil {
		return nil
	}
	sanitized := &catalogapi.Distro{ID: sanitize(d.ID), Version: sanitize(d.Version), Codename: sanitize(d.Codename)}
	for _, id := range d.IDLike[:min(len(d.IDLike), maxDistroLikes)] {
		sanitized.IDLike = append(sanitized.IDLike, sanitize(id))
	}
	return sanitized
}

// sanitize truncates text to maxFieldLength, and makes it valid UTF-8 without NUL bytes.
func sanitize(text string) string {
	if len(text) > maxFieldLength {
		text = strings.Clone(text[:maxFieldLength]) // A substring would keep the whole original in memory.
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "")
}
