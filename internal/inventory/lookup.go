package inventory

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// minDigestPrefix is the length of the shortest abbreviated digest that identifies an image.
const minDigestPrefix = len("sha256:") + 7

// LookupImages returns the images that a user means by name. The name can be a digest or the start of one, an
// ImageScan with or without its namespace, or a ref. If none of those matches, it can be the end of a ref, with or
// without the tag: "app" and "app:1" both find reg.test/team/app:1.
func LookupImages(images []catalogapi.Image, name string) []catalogapi.Image {
	name = strings.TrimSpace(name)
	if exact := Filter(images, exactMatcher(name)); len(exact) > 0 {
		return exact
	}
	return Filter(images, func(image catalogapi.Image) bool {
		return slices.ContainsFunc(image.Refs, func(ref string) bool { return refEndsWith(ref, name) })
	})
}

// LookupEveryTag is like LookupImages, except that a name with no tag and no digest means every tag, of every
// repository that it names or is the end of.
func LookupEveryTag(images []catalogapi.Image, name string) []catalogapi.Image {
	name = strings.TrimSpace(name)
	if strings.ContainsAny(path.Base(name), ":@") {
		return LookupImages(images, name)
	}

	wanted, parseErr := imageref.Parse(name)
	isInRepository := func(text string) bool {
		ref, _ := imageref.Parse(text)
		return (parseErr == nil && ref.Repository == wanted.Repository) || refEndsWith(text, name)
	}
	isExact := exactMatcher(name)
	return Filter(images, func(image catalogapi.Image) bool {
		return isExact(image) || slices.ContainsFunc(image.Refs, isInRepository)
	})
}

func exactMatcher(name string) func(catalogapi.Image) bool {
	wanted, parseErr := imageref.Parse(name)

	digest := cmp.Or(wanted.Digest, name)
	if strings.HasPrefix(digest, "sha256:") && len(digest) >= minDigestPrefix {
		return func(image catalogapi.Image) bool {
			manifestMatches := image.SBOM != nil && strings.HasPrefix(image.SBOM.ManifestDigest, digest)
			return manifestMatches || strings.HasPrefix(image.Digest, digest)
		}
	}

	isWantedRef := func(text string) bool {
		ref, _ := imageref.Parse(text)
		equivalent := parseErr == nil && ref.Repository == wanted.Repository && ref.Tag == wanted.Tag
		return equivalent || text == name
	}
	return func(image catalogapi.Image) bool {
		return image.ID == name || path.Base(image.ID) == name || slices.ContainsFunc(image.Refs, isWantedRef)
	}
}

// refEndsWith reports whether suffix equals the last path segments of a ref, with or without its tag.
func refEndsWith(text, suffix string) bool {
	ref, _ := imageref.Parse(text)
	return strings.HasSuffix("/"+ref.Repository, "/"+suffix) ||
		strings.HasSuffix("/"+ref.Repository+":"+ref.Tag, "/"+suffix)
}
