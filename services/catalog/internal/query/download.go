package query

import (
	"bytes"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const maxErrorLength = 600

// Download copies an image's stored SBOM to w. The caller must discard what was written if there is an error.
func (v *View) Download(ctx context.Context, image catalogapi.Image, w io.Writer) error {
	visible := v.imageByID(image.ID)
	if visible == nil || visible.SBOM == nil {
		return errorf(NotFound, "%s has no SBOM", image.Name())
	}
	if visible.scan.shared {
		return v.downloadShared(ctx, visible, w)
	}
	if err := v.catalog.Ingester.Download(ctx, visible.imageScan, w); err != nil {
		return errorf(OutputFailed, "%s", redact.Text(err.Error(), maxErrorLength))
	}
	return nil
}

// downloadShared refuses an SBOM that names a hidden ref. An SBOM records the ref by which its image was pulled, and
// cannot be edited without breaking its checksum.
func (v *View) downloadShared(ctx context.Context, image *visibleImage, w io.Writer) error {
	allRefs := v.state.refsOf(image.imageScan.Status.SBOM.Checksum)
	finder := &textFinder{texts: revealingTexts(allRefs, image.Refs)}
	if err := v.catalog.Ingester.Download(ctx, image.imageScan, io.MultiWriter(w, finder)); err != nil {
		return errorf(OutputFailed, "the SBOM of %s could not be read. %s", image.Name(), hiddenMessage)
	}
	if finder.found {
		return errorf(Forbidden, "the SBOM of %s names the image as another namespace does, so only those who may "+
			"read the scan %s may download it; the image's page lists its packages", image.Name(), image.Scan)
	}
	return nil
}

// refsOf returns the refs of every ImageScan that has an SBOM. One may have taken it over from another, whose ref the
// SBOM then records.
func (s *State) refsOf(checksum string) []string {
	var refs []string
	for _, scan := range s.Scans {
		for _, imageScan := range scan.ImageScans {
			if stored := imageScan.Status.SBOM; stored != nil && stored.Checksum == checksum {
				refs = append(append(refs, imageScan.Spec.Refs...), stored.Refs...)
			}
		}
	}
	return sortedUnique(refs)
}

// revealingTexts returns the texts that would give away one of the refs, apart from what the shown refs give away.
func revealingTexts(refs, shown []string) []string {
	var texts []string
	for _, text := range refs {
		ref, _ := imageref.Parse(text) // an image with an invalid ref has no SBOM
		texts = append(texts, ref.Repository, strings.TrimSuffix(text, "@"+ref.Digest))
		if ref.Tag != "" {
			texts = append(texts, path.Base(ref.Repository)+":"+ref.Tag)
		}
	}

	for _, text := range shown {
		ref, _ := imageref.Parse(text)
		known := text + " " + ref.Repository + ":" + ref.Tag
		texts = slices.DeleteFunc(texts, func(candidate string) bool { return strings.Contains(known, candidate) })
	}
	return sortedUnique(texts)
}

// textFinder is a writer that notices whether a stream contains any of some texts.
type textFinder struct {
	texts []string
	found bool
	// tail holds the end of the stream so far, in which a text may have begun.
	tail []byte
}

func (f *textFinder) Write(data []byte) (int, error) {
	f.tail = append(f.tail, data...)
	longest := 0
	for _, text := range f.texts {
		f.found = f.found || bytes.Contains(f.tail, []byte(text))
		longest = max(longest, len(text))
	}
	f.tail = slices.Delete(f.tail, 0, max(len(f.tail)-longest, 0))
	return len(data), nil
}
