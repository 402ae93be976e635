package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	syftpkg "github.com/anchore/syft/syft/pkg"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxRecordEntries limits a record's packages, and its ownerships, as the catalog does an SBOM's packages.
const maxRecordEntries = 250_000

// recordPackage is a package in Syft's JSON format. Syft's own decoder takes thirty times as long, mostly for the CPEs.
type recordPackage struct {
	ID        string           `json:"id"`
	Name      string           `json:"name"`
	Version   string           `json:"version"`
	Type      syftpkg.Type     `json:"type"`
	Language  syftpkg.Language `json:"language"`
	PURL      string           `json:"purl"`
	Locations []recordLocation `json:"locations"`
	CPEs      []struct {
		Name string `json:"cpe"`
	} `json:"cpes"`
	MetadataType string         `json:"metadataType"`
	Metadata     jsontext.Value `json:"metadata"`
}

type recordLocation struct {
	file.Coordinates
	Annotations struct {
		// InstalledLayer is sbom.InstalledLayerAnnotation.
		InstalledLayer string `json:"stocktake:installedLayer"`
	} `json:"annotations"`
}

type recordRelationship struct {
	Parent string                    `json:"parent"`
	Child  string                    `json:"child"`
	Type   artifact.RelationshipType `json:"type"`
}

type recordSource struct {
	Metadata struct {
		Layers []struct {
			Digest string `json:"digest"`
		} `json:"layers"`
	} `json:"metadata"`
}

// recordReader gathers an image from a record's fields, which can come in any order.
type recordReader struct {
	image
	ownership
	hasPackages bool
}

func readRecord(document io.Reader) (*image, error) {
	r, decoder := recordReader{ownership: newOwnership()}, newDecoder(document)
	var source recordSource
	err := forEachField(decoder, func(name string) error {
		switch name {
		case "artifacts":
			r.hasPackages = true
			return forEachElement(decoder, r.addPackage)
		case "artifactRelationships":
			return forEachElement(decoder, r.addRelationship)
		case "distro":
			return json.UnmarshalDecode(decoder, &r.release)
		case "source":
			return json.UnmarshalDecode(decoder, &source)
		}
		return decoder.SkipValue()
	})
	if err != nil {
		return nil, err
	}
	if !r.hasPackages {
		return nil, errors.New(`it lacks the "artifacts" of Syft's JSON format`)
	}
	for _, layer := range source.Metadata.Layers {
		r.layers = append(r.layers, layer.Digest)
	}
	return &r.image, r.setOwners()
}

// forEachElement reads an array, or null.
func forEachElement[T any](decoder *jsontext.Decoder, visit func(*T) error) error {
	if decoder.PeekKind() == 'n' {
		return decoder.SkipValue()
	}
	return forEachWithin(decoder, '[', ']', func() error {
		var element T
		if err := json.UnmarshalDecode(decoder, &element); err != nil {
			return err
		}
		return visit(&element)
	})
}

func (r *recordReader) addPackage(entry *recordPackage) error {
	if len(r.packages) == maxRecordEntries {
		return fmt.Errorf("it has more than %d packages", maxRecordEntries)
	}
	metadata, err := readMetadata(entry)
	if err != nil {
		return fmt.Errorf("the metadata of %.100q: %w", entry.Name, err)
	}

	p := &imagePackage{
		subject: subject{
			Type: entry.Type, Language: entry.Language, Name: entry.Name, Version: entry.Version, PURL: entry.PURL,
			Metadata: metadata.forMatching,
		},
		reported: catalogapi.Package{
			Name:    asIndexed(entry.Name),
			Version: asIndexed(entry.Version),
			PURL:    asIndexed(entry.PURL),
			Path:    asIndexed(cmp.Or(metadata.virtualPath, entry.mainFile().FullNestedPath())),
		},
		layer: entry.layer(),
	}
	for _, name := range entry.CPEs {
		p.subject.CPEs = append(p.subject.CPEs, name.Name)
	}
	r.packages = append(r.packages, p)
	r.addFiles(entry.ID, p, entry.Locations, metadata.ownedFiles)
	return nil
}

// asIndexed cuts a field as the catalog's index does.
func asIndexed(field string) string { return field[:min(len(field), sbom.MaxFieldLength)] }

func (p *recordPackage) mainFile() recordLocation {
	if len(p.Locations) == 0 {
		return recordLocation{}
	}
	return p.Locations[0]
}

// layer returns the layer that installed a package.
func (p *recordPackage) layer() string {
	location := p.mainFile()
	return cmp.Or(location.Annotations.InstalledLayer, location.FileSystemID)
}
