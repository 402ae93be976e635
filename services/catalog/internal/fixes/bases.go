package fixes

import (
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// Build is what is known of how an image was built.
type Build struct {
	// Repository may be empty.
	Repository string
	// Layers lists the diff IDs, base first. It is empty if they are not known.
	Layers []string
	// Distro is nil for an image without a distribution.
	Distro *catalogapi.Distro
}

// Bases knows which layers are a base. No SBOM says so, but images of different repositories begin with the same layers
// only if they were built on the same image.
type Bases struct{ root prefix }

// prefix is a node in a tree of layers. It stands for the layers on the path from the root.
type prefix struct {
	next map[string]*prefix
	// name is that of the first image that begins with these layers, and shared is true if another has a different one.
	name   string
	shared bool
	// isImage is true if an image has exactly these layers.
	isImage bool
}

func (p *prefix) child(layer string) *prefix {
	if p.next == nil {
		p.next = map[string]*prefix{}
	}
	if p.next[layer] == nil {
		p.next[layer] = &prefix{}
	}
	return p.next[layer]
}

func (b *Bases) prefixesOf(layers []string) []*prefix {
	prefixes, node := make([]*prefix, len(layers)), &b.root
	for i, layer := range layers {
		node = node.child(layer)
		prefixes[i] = node
	}
	return prefixes
}

// Add takes an image as evidence. A copy of an image is none, and neither is another version of it in a mirror, so
// repositories are compared by their last path element.
func (b *Bases) Add(build Build) {
	prefixes := b.prefixesOf(build.Layers)
	if len(prefixes) == 0 || build.Repository == "" || prefixes[len(prefixes)-1].isImage {
		return
	}
	prefixes[len(prefixes)-1].isImage = true

	name := path.Base(build.Repository)
	for _, p := range prefixes {
		if p.name == "" {
			p.name = name
		}
		p.shared = p.shared || p.name != name
	}
}

// layout tells the base of one image from the rest.
type layout struct {
	Build
	prefixes []*prefix
}

func (b *Bases) layoutOf(build Build) layout {
	return layout{Build: build, prefixes: b.prefixesOf(build.Layers)}
}

// originOf returns where a finding's package came from, and the index of its layer.
func (l *layout) originOf(entry *exposure.Entry) (origin catalogapi.Origin, position int) {
	position = slices.Index(l.Layers, entry.Layer)
	switch {
	case position < 0:
		return catalogapi.OriginUnknown, position
	case l.prefixes[position].shared || l.holdsDistribution(position, entry.Package):
		return catalogapi.OriginBase, position
	}
	return catalogapi.OriginApplication, position
}

// holdsDistribution recognises a base that no other image shares. A distribution is the first layer, except that a
// distroless image has a layer for each package. If the image has only one layer, the application is in it too.
func (l *layout) holdsDistribution(position int, p *catalogapi.Package) bool {
	if l.Distro == nil {
		return false
	}
	if position > 0 {
		return strings.Contains(p.Path, "/dpkg/status.d/")
	}
	purlType, _, _ := strings.Cut(strings.TrimPrefix(p.PURL, "pkg:"), "/")
	return len(l.Layers) > 1 || slices.Contains([]string{"deb", "rpm", "apk", "alpm", "ebuild"}, purlType)
}

// describeBase names the layers up to an index, as in "debian 12 (sha256:1f2e3d4c5b6a)".
func describeBase(build Build, position int) string {
	layer := inventory.ShortDigest(build.Layers[position])
	if build.Distro == nil {
		return layer
	}
	return strings.TrimSpace(build.Distro.ID+" "+build.Distro.Version) + " (" + layer + ")"
}
