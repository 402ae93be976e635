package archive

import (
	"context"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Addition is an SBOM to add.
type Addition struct {
	// Series is any text that the SBOMs of similar images have in common, such as their repository.
	Series string
	// Document and Packages come from index.NewDocument.
	Document *index.Document
	Packages map[index.ID]*sbom.Package
}

// Add adds SBOMs in one transaction. One that the archive has is replaced, and must be split again.
func (a *Archive) Add(ctx context.Context, additions ...Addition) error {
	a.writeMu.Lock()
	defer a.writeMu.Unlock()

	series, sboms := a.newAppender(), map[string]*SBOM{}
	var ids []index.ID
	packages := map[index.ID]*sbom.Package{}
	for _, addition := range additions {
		document := addition.Document
		position, added, err := series.add(ctx, seriesOf(addition.Series), document.Packages)
		if err != nil {
			return err
		}
		for _, id := range added {
			if packages[id] == nil {
				packages[id], ids = addition.Packages[id], append(ids, id)
			}
		}
		sboms[document.Checksum()] = &SBOM{
			Packages:        position,
			PackageCount:    int32(len(document.Packages)),
			UnknownLicenses: int32(document.UnknownLicenses),
			Unreadable:      document.Unreadable,
		}
	}

	missing, err := a.Missing(ctx, ids, packages)
	if err != nil {
		return err
	}
	return a.commitSeries(ctx, storage.ArchiveChange{Packages: missing}, series, sboms)
}

// commitSeries is commit for a change that adds to series. The caller holds writeMu.
func (a *Archive) commitSeries(
	ctx context.Context, change storage.ArchiveChange, series *appender, sboms map[string]*SBOM,
) error {
	var replaced []retiredSBOM
	for checksum := range sboms {
		if previous := a.sboms[checksum]; previous != nil {
			replaced = append(replaced, retiredSBOM{checksum: checksum, SBOM: previous})
		}
	}
	next := a.state
	next.Sequence, change.Postings = series.sequence, series.postings()
	if err := a.commit(ctx, change, sboms, next); err != nil {
		return err
	}
	for _, previous := range replaced {
		if previous.Fragments != (Position{}) || previous.Packages != sboms[previous.checksum].Packages {
			a.retired = append(a.retired, previous)
		}
	}
	return nil
}

// Packages returns the packages with the given IDs, without their details.
func (a *Archive) Packages(ctx context.Context, ids []index.ID) ([]index.Entry, error) {
	return a.db.ArchivedPackages().Packages(ctx, ids)
}

// Document returns what the archive has of an SBOM: its sorted packages without their details, and its unreadable
// files.
func (a *Archive) Document(ctx context.Context, checksum string) (*sbom.Document, error) {
	stored := a.SBOM(checksum)
	if stored == nil {
		return nil, fmt.Errorf("the history has no SBOM with the checksum %s", checksum)
	}
	postings, err := a.PostingsAt(ctx, []Position{stored.Packages})
	if err != nil {
		return nil, err
	}
	entries, err := a.Packages(ctx, ItemsOf(postings))
	document := &sbom.Document{Unreadable: stored.Unreadable}
	for _, entry := range entries {
		document.Packages = append(document.Packages, entry.Package)
	}
	slices.SortFunc(document.Packages, sbom.Compare)
	return document, err
}
