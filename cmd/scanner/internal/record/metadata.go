package record

import (
	"slices"

	"github.com/anchore/syft/syft/pkg"
)

// matchingMetadata returns the parts of a package's metadata that Grype reads, or nil if there are none. The rest is
// bulk, or can hold credentials, as a download URL or a Go program's linker flags can.
func (r *Recorder) matchingMetadata(p pkg.Package, evidence pathSet) any {
	switch m := p.Metadata.(type) {
	case pkg.DpkgDBEntry:
		return dpkgMetadata(m, evidence)
	case pkg.DpkgArchiveEntry:
		return pkg.DpkgArchiveEntry(dpkgMetadata(pkg.DpkgDBEntry(m), evidence))
	case pkg.RpmDBEntry:
		return rpmMetadata(m, evidence)
	case pkg.RpmArchive:
		return pkg.RpmArchive(rpmMetadata(pkg.RpmDBEntry(m), evidence))
	case pkg.ApkDBEntry:
		return pkg.ApkDBEntry{
			Package:       m.Package,
			OriginPackage: m.OriginPackage,
			Version:       m.Version,
			Architecture:  m.Architecture,
			Files:         filesIn(evidence, m.Files, func(f pkg.ApkFileRecord) string { return f.Path }),
		}
	case pkg.GolangBinaryBuildinfoEntry:
		m.BuildSettings = nil
		m.Symbols = r.symbols[goModuleOf(p)]
		return m
	case pkg.JavaArchive:
		return javaMetadata(m)
	case pkg.JavaVMInstallation:
		return pkg.JavaVMInstallation{Release: pkg.JavaVMRelease{
			JavaRuntimeVersion: m.Release.JavaRuntimeVersion,
			JavaVersion:        m.Release.JavaVersion,
			FullVersion:        m.Release.FullVersion,
			SemanticVersion:    m.Release.SemanticVersion,
		}}
	}
	return nil
}

func dpkgMetadata(m pkg.DpkgDBEntry, evidence pathSet) pkg.DpkgDBEntry {
	return pkg.DpkgDBEntry{
		Package:       m.Package,
		Source:        m.Source,
		Version:       m.Version,
		SourceVersion: m.SourceVersion,
		Architecture:  m.Architecture,
		Files:         filesIn(evidence, m.Files, func(f pkg.DpkgFileRecord) string { return f.Path }),
	}
}

func rpmMetadata(m pkg.RpmDBEntry, evidence pathSet) pkg.RpmDBEntry {
	m.Provides, m.Requires = nil, nil
	m.Files = filesIn(evidence, m.Files, func(f pkg.RpmFileRecord) string { return f.Path })
	return m
}

func javaMetadata(m pkg.JavaArchive) pkg.JavaArchive {
	kept := pkg.JavaArchive{VirtualPath: m.VirtualPath, ArchiveDigests: m.ArchiveDigests}
	if pom := m.PomProperties; pom != nil {
		kept.PomProperties = &pkg.JavaPomProperties{GroupID: pom.GroupID, ArtifactID: pom.ArtifactID, Version: pom.Version}
	}
	if m.Manifest != nil {
		isOther := func(field pkg.KeyValue) bool { return field.Key != "Name" }
		kept.Manifest = &pkg.JavaManifest{Main: slices.DeleteFunc(slices.Clone(m.Manifest.Main), isOther)}
	}
	return kept
}

type pathSet map[string]bool

// evidencePaths returns the files in which any package was found.
func evidencePaths(packages *pkg.Collection) pathSet {
	paths := pathSet{}
	for p := range packages.Enumerate() {
		for _, location := range p.Locations.ToUnorderedSlice() {
			paths[location.RealPath] = true
		}
	}
	return paths
}

// filesIn keeps the files that are evidence of a package. Grype uses them to tell which package owns which.
func filesIn[File any](evidence pathSet, files []File, pathOf func(File) string) []File {
	kept := []File{}
	for _, file := range files {
		if evidence[pathOf(file)] {
			kept = append(kept, file)
		}
	}
	return kept
}
