package query

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// KnownImage is one digest for one platform, which a scan or the history has.
type KnownImage struct {
	// Image has the refs of every scan. Its Workloads are not set.
	catalogapi.Image
	// Ran spans the periods in which it ran. It is zero if the history was not needed.
	Ran summary.Span

	// current is nil if only the history has the image, and checksum is then that of its SBOM, if it has one.
	current  *visibleImage
	checksum string
}

// LookUpImages returns the distinct images that a name refers to: see inventory.LookupImages. It looks in the history
// too, unless the name is the digest or the ImageScan of an image that a scan has. platform may be empty.
func (v *View) LookUpImages(name, platform string) ([]*KnownImage, error) {
	if err := checkSelectorSizes(catalogapi.FindingsQuery{Target: name}); err != nil {
		return nil, err
	}
	found := knownImages{byKey: map[catalogapi.ContentKey]*KnownImage{}, platform: platform}
	for _, image := range inventory.LookupImages(v.Images(), name) {
		found.addCurrent(v, v.imageByID(image.ID))
	}
	if len(found.list) == 0 || found.list[0].SBOM == nil || (inventory.DigestIn(name) == "" && found.list[0].ID != name) {
		found.addPast(v, name)
	}
	if len(found.list) == 0 {
		return nil, errorf(NotFound, "neither a scan nor the history knows the image %.200q", name)
	}
	return found.list, nil
}

type knownImages struct {
	list     []*KnownImage
	byKey    map[catalogapi.ContentKey]*KnownImage
	platform string
}

// add returns the entry with the image's content, or nil if the image is for another platform.
func (k *knownImages) add(image *catalogapi.Image) *KnownImage {
	if k.platform != "" && image.Platform != k.platform {
		return nil
	}
	known := k.byKey[image.ContentKey()]
	if known == nil {
		known = &KnownImage{Image: *image}
		known.Workloads, known.Refs = nil, nil
		k.byKey[image.ContentKey()], k.list = known, append(k.list, known)
	}
	known.Refs, known.InScope = sortedUnique(slices.Concat(known.Refs, image.Refs)), known.InScope || image.InScope
	return known
}

// addCurrent prefers the ImageScan whose SBOM is indexed, and then one that is not redacted.
func (k *knownImages) addCurrent(v *View, image *visibleImage) {
	known := k.add(&image.Image)
	if known == nil {
		return
	}
	document, reason, message := v.document(image)
	isBetter := document != nil && (known.Reason != "" || (known.current != nil && known.current.scan.shared))
	if known.current == nil || isBetter {
		known.current, known.ID, known.Scan, known.SBOM = image, image.ID, image.Scan, image.SBOM
		known.Reason, known.Message = reason, message
	}
}

func (k *knownImages) addPast(v *View, name string) {
	s, err := v.past().selectRuns(catalogapi.FindingsQuery{Target: name}, past.Request{})
	if err != nil || s.Keeps == nil { // The history has nothing by that name, or a workload.
		return
	}
	inv, err := inventoryOfRuns(s.Selection)
	if err != nil {
		return
	}
	images := make([]catalogapi.Image, len(inv.Images))
	for i, image := range inv.Images {
		images[i] = image.Image
	}
	// The history takes a name without a tag for every tag, and adds the other names of each image that it finds.
	named := inventory.LookupImages(images, name)
	for _, image := range inv.Images {
		isNamed := slices.ContainsFunc(named, func(other catalogapi.Image) bool { return other.ID == image.ID })
		if !isNamed {
			continue
		}
		if known := k.add(&image.Image); known != nil {
			known.Ran = image.Ran
			if image.SBOM != nil && (known.current == nil || known.SBOM == nil) {
				known.current, known.checksum, known.SBOM = nil, image.SBOM.Checksum, image.SBOM
				known.Reason, known.Message = "", ""
			}
		}
	}
}

// Contents returns what is in an image. It is nil if the image's Reason is set. Its packages are sorted by name.
func (v *View) Contents(ctx context.Context, image *KnownImage) (*sbom.Document, error) {
	if image.Reason != "" {
		return nil, nil
	}
	if image.current == nil {
		document, err := v.catalog.Store.Read(ctx, image.checksum)
		if errors.Is(err, sbomfile.ErrMissing) {
			return v.catalog.Archive.Document(ctx, image.checksum) // The file was damaged.
		}
		return document, err
	}

	document, reason, message := v.document(image.current)
	if document == nil {
		return nil, errorf(NotSearchable, "the packages of %s are not known: %s: %s", image.Name(), reason, message)
	}
	contents := &sbom.Document{Unreadable: document.Unreadable, Distro: document.Distro, Layers: document.Layers}
	if report, ok := v.catalog.Findings.Snapshot().Of(document.Checksum()); ok && len(contents.Layers) == 0 {
		contents.Layers = report.Layers
	}
	var err error
	contents.Packages, err = v.catalog.Index.Packages(ctx, document)
	return contents, err
}

// DownloadKnown is Download for an image that may only be in the history.
func (v *View) DownloadKnown(ctx context.Context, image *KnownImage, w io.Writer) error {
	switch {
	case image.SBOM == nil:
		return errorf(NotSearchable, "%s has no SBOM: %s: %s", image.Name(), image.Reason, image.Message)
	case image.current != nil:
		return v.Download(ctx, image.current.Image, w)
	}
	_, err := v.DownloadByChecksum(ctx, image.checksum, w)
	return err
}
