package engine

import (
	"bytes"
	"io"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// Split divides a document that Match can read into fragments. Against any database, their results together have
// Match's findings without the layers, and its kinds of gaps for the same advisories.
//
// There is at least one fragment. They are sorted and distinct, and a package gives the same bytes in each image that
// has it at the same path, with the same related packages.
func Split(document io.Reader) (encoded [][]byte, err error) {
	defer recoverInto(&err)
	whole, err := newMatchers().readWhole(document)
	if err != nil {
		return nil, err
	}
	for _, f := range whole.split() {
		data, err := f.encode()
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, data)
	}
	slices.SortFunc(encoded, bytes.Compare)
	return slices.CompactFunc(encoded, bytes.Equal), nil
}

// split returns a fragment with the image's traits, and one for each set of related packages.
func (f *fragment) split() []*fragment {
	ofImage := &fragment{traits: f.traits}
	if len(f.traits.DistroTypes) > 0 {
		ofImage.release = f.release
		slices.Sort(ofImage.traits.DistroTypes)
	}

	// Among packages that are reported alike, the order decides whose fix a finding has.
	slices.SortStableFunc(f.packages, func(a, b *imagePackage) int { return sbom.Compare(a.reported, b.reported) })
	fragments := []*fragment{ofImage}
	for _, related := range connectedComponents(f.packages) {
		part := &fragment{packages: related}
		if slices.ContainsFunc(related, func(p *imagePackage) bool { return p.subject.Distro != nil }) {
			part.release = f.release
		}
		fragments = append(fragments, part)
	}
	return fragments
}
