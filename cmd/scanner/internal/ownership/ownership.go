// Package ownership finds the packages that were installed as files of other packages, with the same result as Syft.
// Syft matches patterns against every file of every package, which this package does only for the few that are evidence
// of another package.
package ownership

import (
	"maps"
	"slices"
	"sync"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/sbom"
	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/sets"
)

// sharedFiles are evidence of many packages, so the package that installed one does not own those.
var sharedFiles = []string{
	pkg.ApkDBGlob, pkg.DpkgDBGlob, pkg.RpmDBGlob, "**/rpm/{Packages,Packages.db,rpmdb.sqlite}",
	"/usr/share/doc/**/copyright",
}

// distroTypes are the types of package whose programs are not listed again as packages of their own.
var distroTypes = []pkg.Type{
	pkg.AlpmPkg, pkg.ApkPkg, pkg.BitnamiPkg, pkg.DebPkg, pkg.NixPkg, pkg.PortagePkg, pkg.RpmPkg,
}

// overlap is a relationship's data.
type overlap struct {
	Files []string `json:"files"`
}

// owner is a package that lists its files.
type owner struct {
	pkg.Package
	files []string
}

type finder struct {
	packages *pkg.Collection
	files    file.PathResolver
	// listed returns the files that the packages of each type list.
	listed func() map[pkg.Type]sets.Set[string]
}

// Add relates each package to those that it owns, and removes the programs that their owners already describe.
func Add(document *sbom.SBOM, files file.PathResolver) {
	var owners []owner
	for _, p := range document.Artifacts.Packages.Sorted() {
		if metadata, ok := p.Metadata.(pkg.FileOwner); ok {
			owners = append(owners, owner{Package: p, files: metadata.OwnedFiles()})
		}
	}
	f := finder{
		packages: document.Artifacts.Packages,
		files:    files,
		listed:   sync.OnceValue(func() map[pkg.Type]sets.Set[string] { return filesByType(owners) }),
	}

	removed := sets.New[artifact.ID]()
	for _, parent := range owners {
		filesByChild := f.overlaps(parent)
		for _, child := range f.packages.Packages(slices.Sorted(maps.Keys(filesByChild))) {
			if !removed.HasAny(parent.ID(), child.ID()) {
				removed.Insert(duplicateOf(parent.Package, child)...)
			}
			document.Relationships = append(document.Relationships, artifact.Relationship{
				From: parent.Package,
				To:   child,
				Type: artifact.OwnershipByFileOverlapRelationship,
				Data: overlap{Files: sets.List(filesByChild[child.ID()])},
			})
		}
	}
	remove(document, removed)
}

func filesByType(owners []owner) map[pkg.Type]sets.Set[string] {
	byType := map[pkg.Type]sets.Set[string]{}
	for _, o := range owners {
		if byType[o.Type] == nil {
			byType[o.Type] = sets.New[string]()
		}
		byType[o.Type].Insert(o.files...)
	}
	return byType
}

// overlaps returns the parent's files in which other packages were found, by those packages' IDs.
func (f finder) overlaps(parent owner) map[artifact.ID]sets.Set[string] {
	filesByChild := map[artifact.ID]sets.Set[string]{}
	add := func(path string, throughLink bool) {
		for _, child := range f.packages.PackagesByPath(path) {
			if child.ID() == parent.ID() || !f.canOwn(parent.Type, path, throughLink) {
				continue
			}
			if filesByChild[child.ID()] == nil {
				filesByChild[child.ID()] = sets.New[string]()
			}
			filesByChild[child.ID()].Insert(path)
		}
	}

	for _, path := range parent.files {
		add(path, false)
		targets, _ := f.files.FilesByPath(path) // A file that cannot be found is owned only under its listed path.
		for _, target := range targets {
			if target.RealPath != path {
				add(target.RealPath, true)
			}
		}
	}
	return filesByChild
}

// canOwn is false for a link to a file that a package of the same type lists itself.
func (f finder) canOwn(ownerType pkg.Type, path string, throughLink bool) bool {
	return !isShared(path) && (!throughLink || !f.listed()[ownerType].Has(path))
}

func isShared(path string) bool {
	matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, path) }
	return slices.ContainsFunc(sharedFiles, matches)
}

// duplicateOf returns the ID of whichever package adds nothing to the other, if one does.
func duplicateOf(parent, child pkg.Package) []artifact.ID {
	_, parentIsJVM := parent.Metadata.(pkg.JavaVMInstallation)
	_, childIsJVM := child.Metadata.(pkg.JavaVMInstallation)
	bothAreBinaries := parent.Type == pkg.BinaryPkg && child.Type == pkg.BinaryPkg && child.Metadata != nil

	switch {
	case slices.Contains(distroTypes, parent.Type) && isProgram(child), bothAreBinaries && parentIsJVM && !childIsJVM:
		return []artifact.ID{child.ID()}
	case bothAreBinaries && childIsJVM && !parentIsJVM:
		return []artifact.ID{parent.ID()}
	}
	return nil
}

// isProgram reports whether a package was recognized from a program's own files, and not from a package manager's.
func isProgram(p pkg.Package) bool {
	switch p.Metadata.(type) {
	case pkg.ELFBinaryPackageNoteJSONPayload, pkg.BinarySignature, pkg.JavaVMInstallation:
		return true
	}
	return p.Type == pkg.BinaryPkg
}

func remove(document *sbom.SBOM, ids sets.Set[artifact.ID]) {
	if ids.Len() == 0 {
		return
	}
	// A file's ID is slow to compute, so only packages are asked for theirs.
	isRemoved := func(end artifact.Identifiable) bool {
		switch end.(type) {
		case pkg.Package, *pkg.Package:
			return ids.Has(end.ID())
		}
		return false
	}
	document.Artifacts.Packages.Delete(ids.UnsortedList()...)
	document.Relationships = slices.DeleteFunc(document.Relationships, func(r artifact.Relationship) bool {
		return isRemoved(r.From) || isRemoved(r.To)
	})
}
