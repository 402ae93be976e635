// Package record writes the scan record: a document in Syft's JSON format that keeps what vulnerability matching needs
// and what CycloneDX and SPDX lose. It is for the catalog, and is not published.
package record

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/format/syftjson"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
)

// Recorder gathers what a record has in addition to the SBOM. Its zero value is ready to use.
type Recorder struct {
	// Refs are the references by which the image is known. The record lists the ones that have a tag.
	Refs []string

	symbols map[goModule]map[string][]string
	// installedIn holds diff IDs.
	installedIn map[artifact.ID]string
}

// Encode writes the record of a scan. It does not change the document.
func (r *Recorder) Encode(w io.Writer, document *sbom.SBOM) error {
	packages := document.Artifacts.Packages
	record := syftjson.ToFormatModel(sbom.SBOM{
		Artifacts:     sbom.Artifacts{Packages: packages, LinuxDistribution: document.Artifacts.LinuxDistribution},
		Relationships: betweenPackages(document.Relationships, packages),
		Source:        r.describe(document.Source),
		Descriptor:    sbom.Descriptor{Name: document.Descriptor.Name, Version: document.Descriptor.Version},
	}, syftjson.DefaultEncoderConfig())
	record.Files = nil

	evidence := evidencePaths(packages)
	for i := range record.Artifacts {
		entry := &record.Artifacts[i]
		entry.Metadata = r.matchingMetadata(*packages.Package(artifact.ID(entry.ID)), evidence)
		if entry.Metadata == nil {
			entry.MetadataType = ""
		}
		r.addInstalledLayer(entry)
	}

	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(record)
}

// betweenPackages leaves out the relationships to files, which would be most of the record.
func betweenPackages(relationships []artifact.Relationship, packages *pkg.Collection) []artifact.Relationship {
	isPackage := func(end artifact.Identifiable) bool {
		_, isPackage := end.(pkg.Package)
		return isPackage && packages.Package(end.ID()) != nil
	}

	var kept []artifact.Relationship
	for _, relationship := range relationships {
		if isPackage(relationship.From) && isPackage(relationship.To) {
			kept = append(kept, relationship)
		}
	}
	return kept
}

// describe keeps the image's names, digests, platform and layers. It leaves out the config, the labels and the
// annotations, because an image's environment and build history often hold secrets.
func (r *Recorder) describe(description source.Description) source.Description {
	image, _ := description.Metadata.(source.ImageMetadata)
	description.Metadata = source.ImageMetadata{
		UserInput:      image.UserInput,
		ID:             image.ID,
		ManifestDigest: image.ManifestDigest,
		MediaType:      image.MediaType,
		Tags:           tags(r.Refs),
		Size:           image.Size,
		Layers:         image.Layers,
		RepoDigests:    image.RepoDigests,
		Architecture:   image.Architecture,
		Variant:        image.Variant,
		OS:             image.OS,
	}
	return description
}

// tags returns each reference that has a tag, as REPOSITORY:TAG.
func tags(refs []string) []string {
	var tagged []string
	for _, text := range refs {
		if ref, err := imageref.Parse(text); err == nil && ref.Tag != "" {
			tagged = append(tagged, imageref.Ref{Repository: ref.Repository, Tag: ref.Tag}.String())
		}
	}
	slices.Sort(tagged)
	return slices.Compact(tagged)
}
