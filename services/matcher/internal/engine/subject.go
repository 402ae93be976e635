package engine

import (
	"crypto/sha256"

	"github.com/anchore/grype/grype/distro"
	grypepkg "github.com/anchore/grype/grype/pkg"
	"github.com/anchore/syft/syft/cpe"
	syftpkg "github.com/anchore/syft/syft/pkg"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// subject is all that Grype's matchers are told about a package, so equal subjects have equal outcomes. It leaves out
// what differs between the copies of a package, such as their paths.
type subject struct {
	Type                syftpkg.Type
	Language            syftpkg.Language
	Name, Version, PURL string
	// CPEs is not parsed until it is needed, because that would be most of the time for an image.
	CPEs []string
	// Metadata is one of Syft's types.
	Metadata any
	Distro   *distro.Distro
}

// canonicalJSON gives equal values equal bytes. It keeps a pointer to an empty value, which Syft's tags would omit:
// an RPM with an empty modularity label is in no module, while one without a label could be in any.
var canonicalJSON = json.JoinOptions(
	json.Deterministic(true), json.OmitZeroStructFields(true), jsonv1.OmitEmptyWithLegacySemantics(true),
	jsontext.AllowInvalidUTF8(true),
)

// subjectKey is a cryptographic hash, so that one tenant's package cannot be made to stand for another's.
type subjectKey [sha256.Size]byte

func (s subject) key() (subjectKey, error) {
	data, err := json.Marshal(s, canonicalJSON)
	return sha256.Sum256(data), err
}

// subjectOf leaves the distribution and the CPEs out where they are not read, so that more images share an outcome.
func (m matchers) subjectOf(p *imagePackage, release *distro.Distro) subject {
	s := p.subject
	if !m.useCPEs(s.Type) {
		s.CPEs = nil
	}
	if !m.isLibrary(s.Type) {
		s.Distro = release
	}
	return s
}

func (s subject) forGrype() grypepkg.Package {
	p := syftpkg.Package{
		Type: s.Type, Language: s.Language, Name: s.Name, Version: s.Version, PURL: s.PURL, Metadata: s.Metadata,
	}
	p.OverrideID("subject")
	for _, text := range s.CPEs {
		if name, err := cpe.New(text, cpe.DeclaredSource); err == nil && name.Attributes.Product != cpe.Any {
			p.CPEs = append(p.CPEs, name)
		}
	}
	converted := *grypepkg.FromPackages([]syftpkg.Package{p}, nil, grypepkg.SynthesisConfig{})[0]
	converted.Distro = s.Distro
	return converted
}

// lacksVersion reports whether the scanner found no version. The grype program drops such a package.
func (s subject) lacksVersion() bool {
	return s.Version == "" || s.Version == "UNKNOWN"
}
