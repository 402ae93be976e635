package inventory

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// minDigestPrefix is the length of the shortest abbreviated digest that identifies an image.
const minDigestPrefix = len("sha256:") + 7

// LookupImages returns the images that a user means by name. The name can be a digest or the start of one, with
// or without "sha256:", an ImageScan with or without its namespace, or a ref. If none of those matches, it can be the
// end of a ref, with or without the tag: "app" and "app:1" both find reg.test/team/app:1.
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

// bareDigest is a digest, or the start of one, without its algorithm.
var bareDigest = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// DigestIn returns the digest, or the start of one, that a name may stand for. It returns "" if there is none.
func DigestIn(name string) string {
	name = strings.TrimSpace(name)
	if digest := strings.ToLower(name); bareDigest.MatchString(digest) {
		return "sha256:" + digest
	}
	ref, _ := imageref.Parse(name)
	digest := strings.ToLower(cmp.Or(ref.Digest, name[strings.LastIndex(name, "@")+1:]))
	if strings.HasPrefix(digest, "sha256:") && len(digest) >= minDigestPrefix {
		return digest
	}
	return ""
}

func exactMatcher(name string) func(catalogapi.Image) bool {
	digest := DigestIn(name)
	hasDigest := func(image catalogapi.Image) bool {
		manifestMatches := image.SBOM != nil && strings.HasPrefix(image.SBOM.ManifestDigest, digest)
		return digest != "" && (manifestMatches || strings.HasPrefix(image.Digest, digest))
	}
	if digest != "" && strings.Contains(name, ":") { // A bare digest could also be a repository.
		return hasDigest
	}

	wanted, parseErr := imageref.Parse(name)
	isWantedRef := func(text string) bool {
		if !mayBeNamed(text, name) {
			return false
		}
		ref, _ := imageref.Parse(text)
		equivalent := parseErr == nil && ref.Repository == wanted.Repository && ref.Tag == wanted.Tag
		return equivalent || text == name
	}
	return func(image catalogapi.Image) bool {
		return image.ID == name || path.Base(image.ID) == name || slices.ContainsFunc(image.Refs, isWantedRef) ||
			hasDigest(image)
	}
}

// mayBeNamed saves parsing a ref that lacks the last part of a name's repository.
func mayBeNamed(ref, name string) bool {
	name, _, _ = strings.Cut(name, "@")
	base, _, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	return strings.Contains(ref, base)
}

// refEndsWith reports whether suffix equals the last path segments of a ref, with or without its tag.
func refEndsWith(text, suffix string) bool {
	if !mayBeNamed(text, suffix) {
		return false
	}
	ref, _ := imageref.Parse(text)
	return strings.HasSuffix("/"+ref.Repository, "/"+suffix) ||
		strings.HasSuffix("/"+ref.Repository+":"+ref.Tag, "/"+suffix)
}

// ShortDigest returns a digest's algorithm and its first 12 digits.
func ShortDigest(digest string) string {
	return strings.ToValidUTF8(digest[:min(len(digest), len("sha256:")+12)], "")
}

var unsafeInFilename = regexp.MustCompile(`[^A-Za-z0-9.-]+`)

// Filename returns a name for the file of an image's SBOM, such as shop_1.4_linux-amd64_1f2e3d4c5b6a.cdx.json. Images
// with different content get different names.
func Filename(image *catalogapi.Image, format kusari.ScanFormat) string {
	const maxPartLength = 80
	name, _, _ := strings.Cut(image.Name(), "@")
	repository, tag, _ := strings.Cut(path.Base(name), ":")
	_, digits, _ := strings.Cut(ShortDigest(image.Digest), ":")

	var parts []string
	for _, part := range []string{repository, tag, image.Platform, digits} {
		part = strings.Trim(unsafeInFilename.ReplaceAllString(part, "-"), ".-")
		if part != "" {
			parts = append(parts, part[:min(len(part), maxPartLength)])
		}
	}
	return cmp.Or(strings.Join(parts, "_"), "image") + "." + sbom.Extension(format)
}
