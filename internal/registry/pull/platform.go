package pull

import (
	"slices"
	"strings"

	"github.com/containerd/platforms"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// maxIndexDepth limits how deeply indexes may be nested.
	maxIndexDepth = 3
	// maxPlatformLength limits the platform in a report, which comes from the untrusted image config.
	maxPlatformLength = 64
)

// selectImage returns the image that a node of the wanted platform would run.
func selectImage(descriptor *remote.Descriptor, wanted string) (image v1.Image, err error) {
	mediaType := descriptor.MediaType
	switch {
	case mediaType.IsIndex():
		image, err = selectFromIndex(descriptor, wanted)
	case mediaType == types.DockerManifestSchema1, mediaType == types.DockerManifestSchema1Signed:
		err = report.Permanent(stocktake.ReasonNotPullable,
			"its manifest uses Docker's retired schema 1; push it again with a current tool")
	default:
		image, err = descriptor.Image()
	}
	if err != nil {
		return nil, err
	}
	return image, checkIsContainerImage(image)
}

// platformOf returns the platform that an image has on a node of the wanted platform.
func platformOf(image v1.Image, wanted string) (string, error) {
	config, err := image.ConfigFile()
	if err != nil {
		return "", err
	}
	if config.OS == "" || config.Architecture == "" {
		// A container runtime assumes that such an image is for the node's platform.
		return wanted, nil
	}
	return redact.Text(platforms.Format(normalize(config.Platform())), maxPlatformLength), nil
}

func checkIsContainerImage(image v1.Image) error {
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	if configType := manifest.Config.MediaType; !configType.IsConfig() && configType != "application/octet-stream" {
		return report.Permanent(stocktake.ReasonNotPullable,
			"it is an artifact of type %.100q, not a container image", configType)
	}
	return nil
}

// indexEntry is a manifest's descriptor, with the index that lists it.
type indexEntry struct {
	index v1.ImageIndex
	v1.Descriptor
}

func selectFromIndex(descriptor *remote.Descriptor, wanted string) (v1.Image, error) {
	target, err := platforms.Parse(wanted)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUnsupportedPlatform,
			"%v; write os/architecture, as in linux/arm64", err)
	}
	index, err := descriptor.ImageIndex()
	if err != nil {
		return nil, err
	}
	entries, err := imageEntries(index, maxIndexDepth)
	if err != nil {
		return nil, err
	}

	best := bestEntry(entries, platforms.Only(target))
	if best == nil && len(entries) == 1 {
		// Any node that runs this image must be running its only manifest.
		best = &entries[0]
	}
	if best == nil {
		return nil, report.Permanent(stocktake.ReasonUnsupportedPlatform,
			"it has no %s manifest, only [%s]", wanted, listPlatforms(entries))
	}
	return best.index.Image(best.Digest)
}

// bestEntry follows containerd's order of preference: the exact platform, then compatible platforms, then an entry
// without a platform. It returns nil if no entry fits.
func bestEntry(entries []indexEntry, matcher platforms.MatchComparer) *indexEntry {
	var best *indexEntry
	for i := range entries {
		entry := &entries[i]
		if entry.Platform != nil && !matcher.Match(normalize(entry.Platform)) {
			continue
		}
		if best == nil || isPreferred(entry.Platform, best.Platform, matcher) {
			best = entry
		}
	}
	return best
}

func isPreferred(platform, other *v1.Platform, matcher platforms.MatchComparer) bool {
	if platform == nil {
		return false
	}
	return other == nil || matcher.Less(normalize(platform), normalize(other))
}

func listPlatforms(entries []indexEntry) string {
	var names []string
	for _, entry := range entries {
		names = append(names, platforms.Format(normalize(entry.Platform)))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// imageEntries lists the container images in an index and in its nested indexes. It skips attestations and
// other artifacts.
func imageEntries(index v1.ImageIndex, depth int) ([]indexEntry, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}

	var entries []indexEntry
	for _, descriptor := range manifest.Manifests {
		isAttestation := descriptor.Platform != nil && descriptor.Platform.OS == "unknown"
		isArtifact := descriptor.ArtifactType != "" && !types.MediaType(descriptor.ArtifactType).IsConfig()
		switch {
		case isAttestation:
			continue
		case descriptor.MediaType.IsImage() && !isArtifact:
			entries = append(entries, indexEntry{index: index, Descriptor: descriptor})
		case descriptor.MediaType.IsIndex() && depth > 0:
			nested, err := nestedImageEntries(index, descriptor.Digest, depth-1)
			if err != nil {
				return nil, err
			}
			entries = append(entries, nested...)
		}
	}
	return entries, nil
}

func nestedImageEntries(parent v1.ImageIndex, digest v1.Hash, depth int) ([]indexEntry, error) {
	index, err := parent.ImageIndex(digest)
	if err != nil {
		return nil, err
	}
	return imageEntries(index, depth)
}

func normalize(p *v1.Platform) platforms.Platform {
	return platforms.Normalize(platforms.Platform{OS: p.OS, Architecture: p.Architecture, Variant: p.Variant})
}
