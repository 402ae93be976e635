package engine

import (
	"github.com/anchore/grype/grype/distro"
	"github.com/anchore/grype/grype/match"
	"github.com/anchore/grype/grype/matcher"
	"github.com/anchore/grype/grype/matcher/dpkg"
	"github.com/anchore/grype/grype/matcher/rpm"
	"github.com/anchore/grype/grype/matcher/stock"
	grypepkg "github.com/anchore/grype/grype/pkg"
	"github.com/anchore/grype/grype/version"
	syftpkg "github.com/anchore/syft/syft/pkg"
)

// This file has the settings that the grype program gives its library by default. The parity tests check them.

// matchers holds the matcher of each package type.
type matchers struct {
	byType map[syftpkg.Type]match.Matcher
	stock  match.Matcher
}

func newMatchers() matchers {
	all := matchers{byType: map[syftpkg.Type]match.Matcher{}}
	for _, m := range matcher.NewDefaultMatchers(matcher.Config{
		Stock: stock.MatcherConfig{UseCPEs: true},
		Dpkg:  dpkg.MatcherConfig{MissingEpochStrategy: version.MissingEpochStrategyZero},
		Rpm:   rpm.MatcherConfig{MissingEpochStrategy: version.MissingEpochStrategyAuto},
	}) {
		if m.Type() == match.StockMatcher {
			all.stock = m
		}
		for _, packageType := range m.PackageTypes() {
			all.byType[packageType] = m
		}
	}
	return all
}

func (m matchers) of(packageType syftpkg.Type) match.Matcher {
	if own, found := m.byType[packageType]; found {
		return own
	}
	return m.stock
}

// useCPEs reports whether packages of a type are also looked up in the NVD.
func (m matchers) useCPEs(packageType syftpkg.Type) bool {
	return packageType == syftpkg.ApkPkg || m.byType[packageType] == nil
}

// isLibrary reports whether packages of a type are matched against only their ecosystem's advisories.
func (m matchers) isLibrary(packageType syftpkg.Type) bool {
	return !isDistroType(packageType) && !m.useCPEs(packageType)
}

// isDistroType reports whether packages of a type are matched against their distribution's advisories.
func isDistroType(packageType syftpkg.Type) bool {
	switch packageType {
	case syftpkg.DebPkg, syftpkg.RpmPkg, syftpkg.ApkPkg, syftpkg.AlpmPkg, syftpkg.PortagePkg:
		return true
	default:
		return false
	}
}

func providerConfig() grypepkg.ProviderConfig {
	var config grypepkg.ProviderConfig
	config.Distro.FixChannels = distro.DefaultFixChannels()
	return config
}

// kernelHeaders keeps the kernel's advisories away from its headers and build tools.
var kernelHeaders = []match.IgnoreRule{
	builtFrom(syftpkg.RpmPkg, "kernel-headers", "kernel"),
	builtFrom(syftpkg.DebPkg, "linux(-.*)?-headers-.*", "linux.*"),
	builtFrom(syftpkg.DebPkg, "linux-libc-dev", "linux"),
	builtFrom(syftpkg.DebPkg, "linux-kbuild-.*", "linux.*"),
}

func builtFrom(packageType syftpkg.Type, name, source string) match.IgnoreRule {
	return match.IgnoreRule{
		Package:   match.IgnoreRulePackage{Type: string(packageType), Name: name, UpstreamName: source},
		MatchType: match.ExactIndirectMatch,
	}
}
