package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/anchore/syft/syft/format/syftjson/model"
	syftpkg "github.com/anchore/syft/syft/pkg"
	"github.com/go-json-experiment/json/jsontext"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// image is what matching needs of a scan record or an SBOM.
type image struct {
	packages []*imagePackage
	release  model.LinuxRelease
	layers   []string
	// fromSBOM is true if there was no scan record.
	fromSBOM bool
}

type imagePackage struct {
	subject subject
	// reported is the package as the catalog lists it.
	reported catalogapi.Package
	layer    string
	// owners holds the packages that installed this one's files, as a Debian package does a Python library's.
	owners []*imagePackage
	// superseded is true if an owner's advisories stand for this package's.
	superseded bool
	// products holds the keys under which the NVD or a distribution could list a library.
	products []string
	// imprecision is zero if there was a scan record.
	imprecision imprecision
	// outcome is nil until the package has been matched.
	outcome *outcome
}

// distroTypes returns the types of the image's packages that come from a distribution.
func (i *image) distroTypes() (types []syftpkg.Type) {
	for _, p := range i.packages {
		if isDistroType(p.subject.Type) && !slices.Contains(types, p.subject.Type) {
			types = append(types, p.subject.Type)
		}
	}
	return types
}

const (
	formatRecord kusari.ScanFormat = "record"
	// maxPreambleBytes limits what may come before the first field that tells the format.
	maxPreambleBytes = 16 << 20
)

// formatByField has top-level fields that only one of the formats has.
var formatByField = map[string]kusari.ScanFormat{
	"artifacts": formatRecord, "artifactRelationships": formatRecord,
	"bomFormat": kusari.FormatCycloneDX, "components": kusari.FormatCycloneDX, "dependencies": kusari.FormatCycloneDX,
	"spdxVersion": kusari.FormatSPDX23, "SPDXID": kusari.FormatSPDX23, "packages": kusari.FormatSPDX23,
	"creationInfo": kusari.FormatSPDX23, "relationships": kusari.FormatSPDX23,
	"@context": kusari.FormatSPDX3, "@graph": kusari.FormatSPDX3,
}

func readImage(document io.Reader) (*image, error) {
	var preamble bytes.Buffer
	var format kusari.ScanFormat
	errFound := errors.New("found")
	decoder := newDecoder(io.TeeReader(io.LimitReader(document, maxPreambleBytes), &preamble))
	err := forEachField(decoder, func(name string) error {
		if format = formatByField[name]; format != "" {
			return errFound
		}
		return decoder.SkipValue()
	})

	whole := io.MultiReader(&preamble, document)
	switch {
	case format == formatRecord:
		return readRecord(whole)
	case format != "":
		return readSBOM(whole, format)
	case err != nil:
		return nil, fmt.Errorf("it is not a JSON object: %w", err)
	}
	return nil, errors.New("it is not a scan record, CycloneDX or SPDX")
}

// newDecoder is as lenient as the catalog's readers.
func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// forEachField reads an object. Visit must read the field's value.
func forEachField(decoder *jsontext.Decoder, visit func(name string) error) error {
	return forEachWithin(decoder, '{', '}', func() error {
		name, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		return visit(name.String())
	})
}

func forEachWithin(decoder *jsontext.Decoder, opening, closing jsontext.Kind, visit func() error) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != opening {
		return fmt.Errorf("expected %v and found %v", opening, token.Kind())
	}
	for decoder.PeekKind() != closing {
		if err := visit(); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}
