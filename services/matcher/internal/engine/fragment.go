package engine

import (
	"io"

	"github.com/anchore/grype/grype/distro"
	syftpkg "github.com/anchore/syft/syft/pkg"
)

// fragment is a part of an image whose findings and gaps do not depend on the rest. Match takes the whole image as one
// fragment, so it shares all of its matching with MatchFragment.
type fragment struct {
	// packages has none that is superseded. Their subjects have been through subjectOf.
	packages []*imagePackage
	// release is nil if it is not known, or if nothing in the fragment needs it.
	release *distro.Distro
	// traits is zero in all but one of an image's fragments.
	traits imageTraits
	layers []string
}

// imageTraits is what decides the gaps that concern a whole image.
type imageTraits struct {
	DistroTypes []syftpkg.Type `json:"distroTypes"`
	// UnknownDistro is the ID of the distribution, if the image has its packages and Grype does not know it.
	UnknownDistro string `json:"unknownDistro"`
	// Omissions is empty if there was a scan record.
	Omissions []string `json:"omissions"`
}

// readWhole does all the work that needs no database.
func (m matchers) readWhole(document io.Reader) (*fragment, error) {
	image, err := readImage(document)
	if err != nil {
		return nil, err
	}
	release, err := image.interpret()
	if err != nil {
		return nil, err
	}

	whole := &fragment{release: release, traits: image.traits(release), layers: image.layers}
	for _, p := range image.packages {
		if p.superseded {
			continue
		}
		if m.isLibrary(p.subject.Type) {
			p.products = possibleProducts(p.subject)
		}
		if image.fromSBOM {
			p.imprecision = imprecisionInSBOM(p.subject, whole.traits)
		}
		p.subject = m.subjectOf(p, release)
		whole.packages = append(whole.packages, p)
	}
	return whole, nil
}

func (i *image) traits(release *distro.Distro) imageTraits {
	traits := imageTraits{DistroTypes: i.distroTypes()}
	if release == nil && len(traits.DistroTypes) > 0 {
		traits.UnknownDistro = i.release.ID
	}
	if i.fromSBOM {
		traits.Omissions = omissionsOfSBOM(i)
	}
	return traits
}
