// Package spelling generates the many ways in which advisories and people write a package's name and version.
// It shares no code with the matcher that it is used to test.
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

// Query holds the argument and the --version flag of `kubectl sbom find`.
type Query struct{ Package, Version string }

var (
	// ordinaryVersion matches a version that can be written in a version range.
	ordinaryVersion = regexp.MustCompile(`^(?:v|go)?[0-9](?:[0-9A-Za-z.+~_:-]*[0-9A-Za-z])?$`)
	// distroAffixes matches what a distribution adds to an upstream version: an epoch, a repack mark and a revision.
	distroAffixes = regexp.MustCompile(`^[0-9]+:|(?:[+~.](?:dfsg|ds)[^-]*)?-r?[0-9][^-]*$`)
	// sourceRPMSuffix matches what follows the package's name in the file name of a source RPM.
	sourceRPMSuffix = regexp.MustCompile(`-[^-]+-[^-]+\.src\.rpm$`)
)

// Of returns queries that must all find the package. The seed chooses letter case, spaces and qualifiers.
func Of(p sbom.Package, seed uint64) []Query {
	g := generator{
		pkg:    p,
		purl:   sbom.ParsePURL(p),
		random: rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(p.PURL+p.Name))))),
	}
	g.name = g.pick(p.Name, strings.ToUpper(p.Name), strings.ToLower(p.Name))
	g.versions = versionForms(p.Version, g.purl.Type)

	g.addByName()
	if g.purl.Name != "" {
		g.addByPURL()
		g.addBySourcePackage()
	}
	return g.queries
}

// generator collects the queries for one package.
type generator struct {
	pkg    sbom.Package
	purl   packageurl.PackageURL
	random *rand.Rand
	// name is the package's name in a randomly chosen letter case.
	name     string
	versions []string
	queries  []Query
}

func (g *generator) pick(choices ...string) string { return choices[g.random.IntN(len(choices))] }

func (g *generator) add(argument string) { g.addWithRange(argument, "") }

func (g *generator) addWithRange(argument, versionRange string) {
	g.queries = append(g.queries, Query{Package: argument, Version: versionRange})
}

// addPURL adds a package URL of the package's type, with random qualifiers that the matcher must ignore.
func (g *generator) addPURL(namespace, name, version string) {
	purl := packageurl.NewPackageURL(g.purl.Type, namespace, name, version, nil, "").ToString()
	g.add(purl + g.pick("", "?type=jar", "?arch=source", "?distro=other-1&arch=s390x", "?repository_url=r.test"))
}

func (g *generator) addByName() {
	g.add(g.name)
	g.add(" " + g.pkg.Name + "* ")
	for _, version := range g.versions {
		g.addWithRange(g.name, "="+version)
		g.addWithRange(g.name, "<="+version)
		g.addWithRange(g.name, ">= "+version+", <= "+version)
		g.addWithRange(g.name, "["+version+",)")

		// A name with one of these characters cannot share an argument with its version.
		if strings.ContainsAny(g.name, " (),") {
			continue
		}
		for _, separator := range []string{" ", "@", "==", " <= ", "<="} {
			g.add(g.name + separator + version)
		}
		g.add("no-such-package," + g.pick("", " ") + g.name + " " + version)
		g.add("“" + g.name + "@" + version + "”")
	}
}

func (g *generator) addByPURL() {
	g.add(g.pkg.PURL)
	g.addPURL(g.purl.Namespace, g.purl.Name, "")
	for _, version := range g.versions {
		g.addPURL(g.purl.Namespace, g.purl.Name, version)
		switch g.purl.Type {
		case "maven":
			g.addMaven(version)
		case "deb", "rpm", "apk":
			g.addPURL(g.pick("", "other"), g.purl.Name, version)
		case "pypi":
			otherSeparators := strings.NewReplacer("-", "_", "_", ".", ".", "-")
			g.addWithRange(otherSeparators.Replace(g.name), "="+version)
		}
	}
}

func (g *generator) addMaven(version string) {
	g.addPURL("", g.purl.Name, version)
	g.add(g.purl.Namespace + ":" + g.purl.Name + g.pick(":", ":jar:") + version)

	// If the SBOM states no group, the scanner guessed the one in the package URL, so any group must match.
	if g.pkg.Group == "" {
		g.addPURL("org.example.other", g.purl.Name, version)
		g.addWithRange("org.example.other:"+g.purl.Name, "<="+version)
	}
}

// addBySourcePackage adds queries for the source package that a distribution built this package from.
func (g *generator) addBySourcePackage() {
	upstream := g.purl.Qualifiers.Map()["upstream"]
	if upstream == "" {
		return
	}
	source, sourceVersion, _ := strings.Cut(sourceRPMSuffix.ReplaceAllString(upstream, ""), "@")
	g.add(source)
	g.add(source + "*")
	g.addPURL(g.purl.Namespace, source, "")

	versions := g.versions
	switch {
	case sourceVersion != "":
		versions = versionForms(sourceVersion, g.purl.Type)
	case g.purl.Type == "rpm" && !strings.Contains(upstream, distroAffixes.ReplaceAllString(g.pkg.Version, "")):
		versions = nil // The source RPM has a different version from this package.
	}
	for _, version := range versions {
		g.addWithRange(source, "<="+version)
		g.addPURL(g.purl.Namespace, source, version)
	}
}

// versionForms returns the ways to write a version. An unknown version must match any query, so it gets an
// arbitrary one.
func versionForms(version, purlType string) []string {
	if version == "" || version == "UNKNOWN" {
		return []string{"1.2.3"}
	}
	if !ordinaryVersion.MatchString(version) || strings.Contains(version, ".x") {
		return nil
	}

	unprefixed := strings.TrimPrefix(strings.TrimPrefix(version, "go"), "v")
	forms := []string{version, unprefixed}
	switch purlType {
	case "deb", "rpm", "apk", "alpm":
		withoutEpoch := unprefixed[strings.Index(unprefixed, ":")+1:]
		upstream := unprefixed
		if _, really, ok := strings.Cut(unprefixed, "+really"); ok {
			upstream = really
		}
		forms = append(forms, withoutEpoch, distroAffixes.ReplaceAllString(upstream, ""))
	case "maven":
		// Maven has neither a "v" prefix nor build metadata.
	default:
		release, _, _ := strings.Cut(unprefixed, "+")
		forms = append(forms, "v"+release)
	}
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return !ordinaryVersion.MatchString(form) })
}
