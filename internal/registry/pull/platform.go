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

// maxNesting bounds indexes that hold indexes.
const maxNesting = 3

// choose returns the manifest that a node of the wanted platform would run, and that manifest's platform.
func choose(found *remote.Descriptor, wanted string) (image v1.Image, platform string, err error) {
	switch {
	case found.MediaType.IsIndex():
		image, err = fromIndex(found, wanted)
	case found.MediaType == types.DockerManifestSchema1 || found.MediaType == types.DockerManifestSchema1Signed:
		err = report.Permanent(stocktake.ReasonNotPullable, "its manifest is of Docker's retired schema 1; push it again with a current tool")
	default:
		image, err = found.Image()
	}
	if err != nil {
		return nil, "", err
	}
	if manifest, err := image.Manifest(); err != nil {
		return nil, "", err
	} else if kind := manifest.Config.MediaType; !kind.IsConfig() && kind != "application/octet-stream" {
		return nil, "", report.Permanent(stocktake.ReasonNotPullable, "it is an artifact of type %.100q, not a container image", kind)
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, "", err
	}
	if config.OS == "" || config.Architecture == "" { // a runtime takes such an image as its own
		return image, wanted, nil
	}
	return image, redact.Text(platforms.Format(normal(config.Platform())), 64), nil
}

// candidate is a manifest, and the index that lists it.
type candidate struct {
	index v1.ImageIndex
	v1.Descriptor
}

func fromIndex(found *remote.Descriptor, wanted string) (v1.Image, error) {
	target, err := platforms.Parse(wanted)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUnsupportedPlatform, "%v; write os/architecture, as in linux/arm64", err)
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, err
	}
	all, err := runnable(index, maxNesting)
	if err != nil {
		return nil, err
	}
	// This is containerd's order: the exact platform, then those that it can also run, then unlabelled.
	matcher := platforms.Only(target)
	var best *candidate
	for i, c := range all {
		switch {
		case c.Platform != nil && !matcher.Match(normal(c.Platform)):
		case best == nil, c.Platform != nil && (best.Platform == nil || matcher.Less(normal(c.Platform), normal(best.Platform))):
			best = &all[i]
		}
	}
	if best == nil && len(all) == 1 { // whatever runs this image runs that one
		best = &all[0]
	}
	if best != nil {
		return best.index.Image(best.Digest)
	}
	var offered []string
	for _, c := range all {
		offered = append(offered, platforms.Format(normal(c.Platform)))
	}
	slices.Sort(offered)
	return nil, report.Permanent(stocktake.ReasonUnsupportedPlatform, "it has no %s manifest, only [%s]", wanted, strings.Join(slices.Compact(offered), ", "))
}

// runnable lists an index's images, without attestations and other artifacts.
func runnable(index v1.ImageIndex, depth int) ([]candidate, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var all []candidate
	for _, entry := range manifest.Manifests {
		switch {
		case entry.Platform != nil && entry.Platform.OS == "unknown":
		case entry.MediaType.IsImage() && (entry.ArtifactType == "" || types.MediaType(entry.ArtifactType).IsConfig()):
			all = append(all, candidate{index, entry})
		case entry.MediaType.IsIndex() && depth > 0:
			inner, err := index.ImageIndex(entry.Digest)
			if err != nil {
				return nil, err
			}
			nested, err := runnable(inner, depth-1)
			if err != nil {
				return nil, err
			}
			all = append(all, nested...)
		}
	}
	return all, nil
}

func normal(p *v1.Platform) platforms.Platform {
	return platforms.Normalize(platforms.Platform{OS: p.OS, Architecture: p.Architecture, Variant: p.Variant})
}
