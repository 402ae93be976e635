package openvex

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/anchore/packageurl-go"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
)

// image is what both a package URL and an exception's pattern can say about an image. An empty field stands for any
// value.
type image struct {
	// name is the last element of the repository.
	name, repository, tag, digest string
}

// anyRegistry stands in for a repository that is not given, so that the rest can be parsed.
const anyRegistry = "any.invalid/"

// parseRef reads an image reference. Unlike in a pod spec, a missing tag does not mean latest.
func parseRef(text string) (image, error) {
	ref, err := imageref.Parse(text)
	if err != nil {
		return image{}, err
	}
	if name, _, _ := strings.Cut(text, "@"); !strings.Contains(path.Base(name), ":") {
		ref.Tag = ""
	}
	parsed := image{name: path.Base(ref.Repository), repository: ref.Repository, tag: ref.Tag, digest: ref.Digest}
	if ref.Repository == anyRegistry+parsed.name {
		parsed.repository = ""
	}
	return parsed, nil
}

func isImage(purl packageurl.PackageURL) bool {
	return purl.Type == packageurl.TypeOCI || purl.Type == packageurl.TypeDocker
}

// imageOfPURL returns as much as it understood, even with an error.
func imageOfPURL(purl packageurl.PackageURL) (image, error) {
	qualifiers := purl.Qualifiers.Map()
	ref, tag, digest := repositoryOf(purl), qualifiers["tag"], purl.Version
	if digest != "" && !strings.Contains(digest, ":") {
		tag, digest = digest, ""
	}
	parsed, err := parseRef(withVersion(ref, tag, digest))
	if err != nil {
		return image{}, err
	}

	for _, qualifier := range purl.Qualifiers {
		if qualifier.Key != "tag" && qualifier.Key != "repository_url" {
			return parsed, fmt.Errorf("an exception cannot select images by %.50q", qualifier.Key)
		}
	}
	if purl.Subpath != "" {
		return parsed, fmt.Errorf("an exception cannot select the path %.200q in an image", purl.Subpath)
	}
	return parsed, nil
}

// repositoryOf accepts a repository_url with or without the image's name, because both are in use.
func repositoryOf(purl packageurl.PackageURL) string {
	name := strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/")
	url := strings.TrimSuffix(strings.TrimPrefix(purl.Qualifiers.Map()["repository_url"], "https://"), "/")
	switch {
	case strings.HasSuffix(url, "/"+name):
		return url
	case url != "":
		return url + "/" + name
	case purl.Type == packageurl.TypeDocker:
		return name
	default:
		return anyRegistry + name
	}
}

func withVersion(repository, tag, digest string) string {
	if tag != "" {
		repository += ":" + tag
	}
	if digest != "" {
		repository += "@" + digest
	}
	return repository
}

// pattern returns the image as an exception writes it. It is empty for the zero image.
func (i image) pattern() string {
	if i.name == "" {
		return ""
	}
	return withVersion(cmp.Or(i.repository, "*/"+i.name), i.tag, i.digest)
}

// imageOfPattern is the reverse of pattern. It returns false for a pattern that no package URL can express.
func imageOfPattern(pattern string) (image, bool) {
	if name, ok := strings.CutPrefix(pattern, "*/"); ok && !strings.Contains(name, "/") {
		pattern = anyRegistry + name
	}
	host, _, _ := strings.Cut(pattern, ":")
	wholeRegistry := !strings.Contains(pattern, "/") && (strings.Contains(host, ".") || host == "localhost")
	parsed, err := parseRef(pattern)
	return parsed, err == nil && !wholeRegistry
}

func (i image) purl() string {
	qualifiers := map[string]string{}
	if i.repository != "" {
		qualifiers["repository_url"] = i.repository
	}
	if i.tag != "" {
		qualifiers["tag"] = i.tag
	}
	purl := packageurl.PackageURL{
		Type:       packageurl.TypeOCI,
		Name:       i.name,
		Version:    i.digest,
		Qualifiers: packageurl.QualifiersFromMap(qualifiers),
	}
	return purl.String()
}
