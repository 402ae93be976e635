// Package filefilter predicts which of an image's files Syft's catalogers will read. It runs the catalogers on an
// empty file system and records what they search for, so the patterns of a new Syft release apply automatically.
package filefilter

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/anchore/syft/syft/cataloging/pkgcataloging"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// followUpPatterns match the files that catalogers read only after they have found a package, which an empty file
// system cannot reveal. If a pattern is missing here, the file's layer is fetched a second time.
var followUpPatterns = []string{
	// Operating system packages.
	"**/dpkg/info/*.{md5sums,conffiles}",
	"**/opkg/info/*",
	"**/doc/*/copyright",
	"**/pacman/local/*/*",
	"**/db/pkg/*/*/*",
	"**/nix/db/schema",
	"**/nix/store/*.drv",
	// Python.
	"**/*.{dist-info,egg-info}/**",
	"**/*.{DIST-INFO,EGG-INFO}/*",
	"**/EGG-INFO/*",
	"**/pyvenv.cfg",
	// Other runtimes and programs.
	"**/{libruby,libjulia,libjli}*.so*",
	"**/{VERSION*,application.ini,libman.json,META.json,MYMETA.json,AL2.0,LGPL2.1}",
	"**/php/**/*.so",
	// The distribution's identity.
	"/etc/*-release",
	"/etc/{debian_version,system-release-cpe}",
	"/etc/apt/sources.list.d/*",
	"/etc/apt/auth.conf.d/90ubuntu-advantage",
	"/usr/lib/*-release",
	"/root/buildinfo/**",
	"/var/lib/ubuntu-advantage/status.json",
}

// licenseFilePrefixes start the names of licence files, in upper or lower case.
var licenseFilePrefixes = []string{"licen", "unlicen", "mit-licen", "copying", "notice"}

// Filter implements layer.Filter.
type Filter struct {
	// Globs matches the files that the catalogers read.
	Globs *glob.Set
	// Fingerprint is a hash of the patterns in Globs.
	Fingerprint string

	// mimeTypes are the types of executable that the catalogers search for.
	mimeTypes []string
	// executableCatalogers are all the catalogers that search by MIME type. It is nil if Syft has one that this
	// package does not know, and then every executable is kept.
	executableCatalogers []pkg.Cataloger
}

// Discover builds a Filter. runCatalogers must run every cataloger of a scan on the file system that it is given.
func Discover(
	ctx context.Context, config pkgcataloging.Config, runCatalogers func(file.Resolver) error,
) (*Filter, error) {
	var recorded recordingResolver
	if err := runCatalogers(&recorded); err != nil {
		return nil, err
	}
	patterns := slices.Concat(recorded.patterns, followUpPatterns)
	slices.Sort(patterns)

	filter := &Filter{
		Globs:       glob.NewSet(patterns...),
		Fingerprint: names.Hash(patterns...),
		mimeTypes:   slices.Concat(recorded.mimeSearches...),
	}
	known := knownExecutableCatalogers(config)
	if countMIMESearches(ctx, known) == len(recorded.mimeSearches) {
		filter.executableCatalogers = known
	}
	return filter, nil
}

func countMIMESearches(ctx context.Context, catalogers []pkg.Cataloger) int {
	var recorded recordingResolver
	for _, cataloger := range catalogers {
		_, _, _ = cataloger.Catalog(ctx, &recorded)
	}
	return len(recorded.mimeSearches)
}

// Wants implements layer.Filter.
func (f *Filter) Wants(filePath string) bool {
	return f.Globs.Match(filePath) || isLicenseFile(path.Base(filePath))
}

func isLicenseFile(name string) bool {
	return slices.ContainsFunc(licenseFilePrefixes, func(prefix string) bool {
		return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
	})
}
