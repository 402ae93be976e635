// Package spelling asks for a package in the ways that advisories and people do. It shares no code
// with the matcher that it tests.
package spelling

import (
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/anchore/packageurl-go"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// Query is find's argument and its --version.
type Query struct{ Package, Version string }

var (
	ordinary  = regexp.MustCompile(`^(?:v|go)?[0-9](?:[0-9A-Za-z.+~_:-]*[0-9A-Za-z])?$`)
	packaging = regexp.MustCompile(`^[0-9]+:|(?:[+~.](?:dfsg|ds)[^-]*)?-r?[0-9][^-]*$`)
	sourceRPM = regexp.MustCompile(`-[^-]+-[^-]+\.src\.rpm$`)
)

// Of returns queries that must all find the package. The seed chooses letter case, spaces and qualifiers.
func Of(p sbom.Package, seed uint64) (queries []Query) {
	random := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(p.PURL+p.Name)))))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	url, name := sbom.ParsePURL(p), pick(p.Name, strings.ToUpper(p.Name), strings.ToLower(p.Name))
	versions := versionsOf(p.Version, url.Type)
	queries = append(queries, Query{Package: name}, Query{Package: " " + p.Name + "* "})
	for _, version := range versions {
		queries = append(queries, Query{name, "=" + version}, Query{name, "<=" + version}, Query{name, ">= " + version + ", <= " + version}, Query{name, "[" + version + ",)"})
		if !strings.ContainsAny(name, " (),") {
			for _, between := range []string{" ", "@", "==", " <= ", "<="} {
				queries = append(queries, Query{Package: name + between + version})
			}
			queries = append(queries, Query{Package: "no-such-package," + pick("", " ") + name + " " + version}, Query{Package: "“" + name + "@" + version + "”"})
		}
	}
	if url.Name == "" {
		return queries
	}
	spell := func(namespace, name, version string) Query {
		text := packageurl.NewPackageURL(url.Type, namespace, name, version, nil, "").ToString()
		return Query{Package: text + pick("", "?type=jar", "?arch=source", "?distro=other-1&arch=s390x", "?repository_url=r.test")}
	}
	queries = append(queries, Query{Package: p.PURL}, spell(url.Namespace, url.Name, ""))
	for _, version := range versions {
		queries = append(queries, spell(url.Namespace, url.Name, version))
		switch url.Type {
		case "maven":
			queries = append(queries, spell("", url.Name, version), Query{Package: url.Namespace + ":" + url.Name + pick(":", ":jar:") + version})
			if p.Group == "" {
				queries = append(queries, spell("org.example.other", url.Name, version), Query{"org.example.other:" + url.Name, "<=" + version})
			}
		case "deb", "rpm", "apk":
			queries = append(queries, spell(pick("", "other"), url.Name, version))
		case "pypi":
			queries = append(queries, Query{strings.NewReplacer("-", "_", "_", ".", ".", "-").Replace(name), "=" + version})
		}
	}
	if upstream := url.Qualifiers.Map()["upstream"]; upstream != "" {
		source, own, _ := strings.Cut(sourceRPM.ReplaceAllString(upstream, ""), "@")
		queries = append(queries, Query{Package: source}, Query{Package: source + "*"}, spell(url.Namespace, source, ""))
		if own != "" {
			versions = versionsOf(own, url.Type)
		} else if url.Type == "rpm" && !strings.Contains(upstream, packaging.ReplaceAllString(p.Version, "")) {
			versions = nil
		}
		for _, version := range versions {
			queries = append(queries, Query{source, "<=" + version}, spell(url.Namespace, source, version))
		}
	}
	return queries
}

// versionsOf returns the spellings of a version. Any is as good as another for one that is unknown.
func versionsOf(version, kind string) []string {
	if version == "" || version == "UNKNOWN" {
		return []string{"1.2.3"}
	} else if !ordinary.MatchString(version) || strings.Contains(version, ".x") {
		return nil
	}
	bare := strings.TrimPrefix(strings.TrimPrefix(version, "go"), "v")
	versions := []string{version, bare}
	if slices.Contains([]string{"deb", "rpm", "apk", "alpm"}, kind) {
		versions = append(versions, bare[strings.Index(bare, ":")+1:])
		if _, really, ok := strings.Cut(bare, "+really"); ok {
			bare = really
		}
		versions = append(versions, packaging.ReplaceAllString(bare, ""))
	} else if release, _, _ := strings.Cut(bare, "+"); kind != "maven" {
		versions = append(versions, "v"+release)
	}
	return slices.DeleteFunc(slices.Compact(versions), func(text string) bool { return !ordinary.MatchString(text) })
}
