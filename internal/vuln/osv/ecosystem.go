package osv

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/anchore/packageurl-go"
)

// ecosystem is an OSV ecosystem in the terms of package URLs.
type ecosystem struct {
	purlType string
	// distros lists the IDs by which scanners name a distribution. It is empty for a registry of libraries.
	distros []string
}

// ecosystems is keyed by the name in lower case, without a release.
var ecosystems = map[string]ecosystem{
	"bioconductor":   {purlType: "cran"},
	"bitnami":        {purlType: "bitnami"},
	"conancenter":    {purlType: "conan"},
	"cran":           {purlType: "cran"},
	"crates.io":      {purlType: "cargo"},
	"github actions": {purlType: "github"},
	"go":             {purlType: "golang"},
	"hackage":        {purlType: "hackage"},
	"hex":            {purlType: "hex"},
	"maven":          {purlType: "maven"},
	"npm":            {purlType: "npm"},
	"nuget":          {purlType: "nuget"},
	"opam":           {purlType: "opam"},
	"packagist":      {purlType: "composer"},
	"pub":            {purlType: "pub"},
	"pypi":           {purlType: "pypi"},
	"rubygems":       {purlType: "gem"},

	"almalinux":   {purlType: "rpm", distros: []string{"almalinux", "alma"}},
	"alpine":      {purlType: "apk", distros: []string{"alpine"}},
	"chainguard":  {purlType: "apk", distros: []string{"chainguard", "wolfi"}},
	"debian":      {purlType: "deb", distros: []string{"debian"}},
	"mageia":      {purlType: "rpm", distros: []string{"mageia"}},
	"minimos":     {purlType: "apk", distros: []string{"minimos"}},
	"openeuler":   {purlType: "rpm", distros: []string{"openeuler"}},
	"opensuse":    {purlType: "rpm", distros: []string{"opensuse", "opensuse-leap", "opensuse-tumbleweed"}},
	"photon os":   {purlType: "rpm", distros: []string{"photon"}},
	"red hat":     {purlType: "rpm", distros: []string{"redhat", "rhel"}},
	"rocky linux": {purlType: "rpm", distros: []string{"rocky"}},
	"suse":        {purlType: "rpm", distros: []string{"suse", "sles"}},
	"ubuntu":      {purlType: "deb", distros: []string{"ubuntu"}},
	"wolfi":       {purlType: "apk", distros: []string{"wolfi", "chainguard"}},
}

// releaseNumber matches the release in an ecosystem or in a package URL's distro.
// Examples: the "22.04" of "Ubuntu:22.04:LTS", the "3.18.4" of "alpine-3.18.4".
var releaseNumber = regexp.MustCompile(`[0-9]+(?:\.[0-9]+)*`)

// origin is where a record's package comes from.
type origin struct {
	ecosystem
	// release is empty if the record is for every release of a distribution.
	release string
}

// identify returns the package that an entry names, as a package URL with no version.
func identify(e *entry) (packageurl.PackageURL, origin, error) {
	family, suffix, _ := strings.Cut(e.Package.Ecosystem, ":")
	known, isKnown := ecosystems[strings.ToLower(family)]
	purl := packageurl.PackageURL{Type: known.purlType, Name: strings.TrimSpace(e.Package.Name)}
	switch {
	case e.Package.Name == "":
		return purl, origin{}, errors.New("it names no package")
	case len(purl.Name) > maxTextLength || strings.ContainsAny(purl.Name, "* "):
		return purl, origin{}, fmt.Errorf("%.100q is not a package's name", purl.Name)
	case !isKnown:
		return purl, origin{}, fmt.Errorf("the ecosystem %.100q of %.100q is not supported", family, purl.Name)
	case purl.Type == "golang" && purl.Name == "toolchain":
		purl.Name = "go"
	}

	from := origin{ecosystem: known}
	if len(known.distros) > 0 {
		from.release = releaseNumber.FindString(strings.Replace(suffix, " SP", ".", 1))
	}
	return purl, from, nil
}

// fit says whether a package comes from an origin.
type fit int

const (
	fits fit = iota
	mayFit
	doesNotFit
)

// distroOf returns the distribution in a package URL. Either part may be empty.
func distroOf(purl packageurl.PackageURL) (id, release string) {
	return strings.ToLower(purl.Namespace), releaseNumber.FindString(purl.Qualifiers.Map()["distro"])
}

func (o *origin) isDistro() bool { return len(o.distros) > 0 }

// fitOf compares the distribution in a package URL.
func (o *origin) fitOf(purl packageurl.PackageURL) fit {
	if !o.isDistro() || purl.Type != o.purlType {
		return fits // The name and the type decide.
	}
	id, release := distroOf(purl)
	isWithin := func(specific, general string) bool { return strings.HasPrefix(specific+".", general+".") }
	switch {
	case id == "":
		return mayFit
	case !slices.Contains(o.distros, id):
		return doesNotFit
	case o.release == "" || isWithin(release, o.release):
		return fits
	case release == "" || isWithin(o.release, release):
		return mayFit
	}
	return doesNotFit
}
