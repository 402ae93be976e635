package sbom

import (
	"cmp"
	"errors"
	"io"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// recordPackage is a package in Syft's JSON format.
type recordPackage struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	PURL      string `json:"purl"`
	Locations []struct {
		Path string `json:"path"`
		// FullPath is set for a file in an archive.
		FullPath    string `json:"fullPath"`
		Layer       string `json:"layerID"`
		Annotations struct {
			// InstalledLayer is InstalledLayerAnnotation.
			InstalledLayer string `json:"stocktake:installedLayer"`
		} `json:"annotations"`
	} `json:"locations"`
	Licenses []struct {
		Value      string `json:"value"`
		Expression string `json:"spdxExpression"`
	} `json:"licenses"`
	CPEs []struct {
		Name string `json:"cpe"`
	} `json:"cpes"`
	Metadata struct {
		VirtualPath string `json:"virtualPath"`
	} `json:"metadata"`
}

type recordRelationship struct {
	Parent string `json:"parent"`
	Child  string `json:"child"`
	Type   string `json:"type"`
}

type recordSource struct {
	Metadata struct {
		Layers []struct {
			DiffID string `json:"digest"`
		} `json:"layers"`
	} `json:"metadata"`
}

// layers returns nil if an untrusted record has more than an image can.
func (s *recordSource) layers() (diffIDs []string) {
	const maxDiffIDLength = len("sha512:") + 128
	for _, layer := range s.Metadata.Layers {
		if len(diffIDs) == maxLayers || len(layer.DiffID) > maxDiffIDLength {
			return nil
		}
		diffIDs = append(diffIDs, layer.DiffID)
	}
	return diffIDs
}

type recordDistro struct {
	ID       string   `json:"id"`
	Version  string   `json:"versionID"`
	Codename string   `json:"versionCodename"`
	IDLike   []string `json:"idLike"`
}

// ReadRecord parses a scan record, which the built-in scanner writes in Syft's JSON format. It streams as Read does.
func ReadRecord(r io.Reader) (*Document, error) {
	var (
		distro recordDistro
		source recordSource
		schema struct {
			Version string `json:"version"`
		}
		hasArtifacts bool
	)
	s, b := newStream(r, maxRecordElementValues), newBuilder(true)
	err := s.forEachField(func(key string) error {
		switch key {
		case "artifacts":
			hasArtifacts = true
			return forEachElement(s, b.addRecordPackage)
		case "artifactRelationships":
			return forEachElement(s, b.addRecordRelationship)
		case "distro":
			return s.decode(&distro)
		case "source":
			return s.decode(&source)
		case "schema":
			return s.decode(&schema)
		}
		return s.skipValue()
	})
	if err == nil && (!hasArtifacts || schema.Version == "") {
		err = errors.New(`it lacks the "artifacts" or the "schema" of Syft's JSON format`)
	}
	b.setDistro(catalogapi.Distro(distro))
	b.Layers = source.layers()
	return b.finish(), cmp.Or(b.limitErr, err)
}

func (b *builder) addRecordPackage(entry *recordPackage) {
	var details Details
	for _, location := range entry.Locations {
		details.Paths = append(details.Paths, cmp.Or(location.FullPath, location.Path))
		// Syft lists the main file first.
		details.Layer = cmp.Or(details.Layer, location.Layer)
		details.InstalledLayer = cmp.Or(details.InstalledLayer, location.Annotations.InstalledLayer)
	}
	for _, cpe := range entry.CPEs {
		details.CPEs = append(details.CPEs, cpe.Name)
	}
	var licenses []string
	for _, license := range entry.Licenses {
		licenses = append(licenses, cmp.Or(license.Expression, license.Value))
	}

	p := Package{
		Name:     entry.Name,
		Version:  entry.Version,
		PURL:     entry.PURL,
		Path:     cmp.Or(entry.Metadata.VirtualPath, cmp.Or(details.Paths...)),
		Licenses: normalizeLicenses(licenses...),
	}
	b.addPackage(entry.ID, p, func() Details { return details })
}

func (b *builder) addRecordRelationship(r *recordRelationship) {
	if r.Type == "dependency-of" {
		b.addDependency(r.Child, r.Parent)
	}
}

// packageKey identifies one copy of a package in an image.
type packageKey struct{ name, version, purl, path string }

func keyAt(p Package, path string) packageKey {
	return packageKey{name: p.Name, version: p.Version, purl: p.PURL, path: path}
}

// AddDetails gives d the distribution and the package details of the same scan's record, which has what an SBOM's
// format loses. It adds no package, and changes no other field of one. A nil record changes nothing.
func (d *Document) AddDetails(record *Document) {
	if record == nil {
		return
	}
	d.Distro, d.Layers = cmp.Or(record.Distro, d.Distro), record.Layers

	recorded := record.detailsByKey()
	for i, p := range d.Packages {
		d.Packages[i].Details = cmp.Or(recorded[keyAt(p, p.Path)], p.Details)
	}
}

// detailsByKey lists each package under all of its paths, because the formats differ in which one they give first.
func (d *Document) detailsByKey() map[packageKey]*Details {
	details := make(map[packageKey]*Details, len(d.Packages))
	for _, p := range d.Packages {
		if p.Details == nil {
			continue
		}
		for _, path := range p.Details.Paths {
			details[keyAt(p, path)] = p.Details
		}
	}
	// Two copies can share a file. A copy's main path takes precedence.
	for _, p := range d.Packages {
		details[keyAt(p, p.Path)] = p.Details
	}
	return details
}

// InstalledLayerAnnotation is on the first location of a distribution's package in a scan record. Its value is the diff
// ID of the layer that has the package's files.
const InstalledLayerAnnotation = "stocktake:installedLayer"
