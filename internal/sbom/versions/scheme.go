package versions

import "regexp"

// Scheme is how one ecosystem writes and orders versions.
type Scheme struct {
	// whole is the ecosystem's own order, and upstream that for a bound with no revision.
	whole, upstream order
	// revision matches what a packager or a build appends. It may be nil.
	revision *regexp.Regexp
	// strict is set where a suffix always makes another release.
	strict bool
	// distribution is set where the upstream part is anybody's, and may be repacked.
	distribution bool
	jvm          bool
}

var (
	dashRevision = regexp.MustCompile(`-[0-9][^-]*$`)
	rRevision    = regexp.MustCompile(`-r[0-9]+$`)
	build        = regexp.MustCompile(`\+.*$`)
)

func distribution(whole order, revision *regexp.Regexp) Scheme {
	return Scheme{whole: whole, upstream: compareLoosely, revision: revision, distribution: true}
}

func language(whole order, revision *regexp.Regexp) Scheme {
	return Scheme{whole: whole, upstream: whole, revision: revision, strict: true}
}

var (
	semver = language(compareSemver, nil)
	// loose is for programs, and for ecosystems that take their versions as they come.
	loose = Scheme{whole: compareLoosely, upstream: compareLoosely, revision: build}
)

// schemes are by the type of a package URL.
var schemes = map[string]Scheme{
	"deb":      distribution(compareDeb, dashRevision),
	"rpm":      distribution(compareRPM, dashRevision),
	"alpm":     distribution(comparePacman, dashRevision),
	"apk":      distribution(compareAPK, rRevision),
	"ebuild":   distribution(compareAPK, rRevision), // apk took its rules from Gentoo
	"bitnami":  distribution(compareRPM, dashRevision),
	"luarocks": distribution(compareRPM, dashRevision),
	"brew":     distribution(compareLoosely, regexp.MustCompile(`_[0-9]+$`)),

	"cargo": semver, "cocoapods": semver, "hex": semver, "npm": semver, "nuget": semver, "pub": semver, "swift": semver, "terraform": semver,
	"golang":   language(compareGo, nil),
	"pypi":     language(comparePEP440, build),
	"gem":      language(compareGem, regexp.MustCompile(`-(?:x86|x64|aarch64|arm|universal|java).*$`)),
	"composer": language(compareComposer, build),
	"pear":     language(compareComposer, build),
	"cpan":     language(comparePerl, nil),
	"opam":     language(compareDeb, nil),
	"maven":    {whole: compareMaven, upstream: compareMaven, revision: build},
}

// SchemeOf takes the type of a package URL. jvm is set for a Java runtime, which keeps Java's versions however it is packaged.
func SchemeOf(kind string, jvm bool) Scheme {
	scheme, known := schemes[kind]
	if !known {
		scheme = loose
	}
	if scheme.jvm = jvm; jvm && scheme.distribution {
		scheme.upstream = compareJVM
	} else if jvm {
		scheme.whole, scheme.upstream, scheme.revision = compareJVM, compareJVM, javaBuild
	}
	return scheme
}

// canonical spells a Java version as it is spelled today, and leaves any other.
func (s Scheme) canonical(version string) string {
	if !s.jvm {
		return version
	}
	release, _ := splitJVM(epoch.ReplaceAllString(version, ""))
	return release
}
