package engine

import (
	syftpkg "github.com/anchore/syft/syft/pkg"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// packageMetadata holds the parts of Syft's metadata that are of use.
type packageMetadata struct {
	// forMatching is one of Syft's types, with only the fields that Grype's matchers read.
	forMatching any
	ownedFiles  []string
	virtualPath string
}

func readMetadata(entry *recordPackage) (packageMetadata, error) {
	switch entry.MetadataType {
	case "dpkg-db-entry", "dpkg-archive-entry":
		m, err := decodeAs[syftpkg.DpkgDBEntry](entry.Metadata)
		kept := syftpkg.DpkgDBEntry{Source: m.Source, SourceVersion: m.SourceVersion}
		return packageMetadata{forMatching: kept, ownedFiles: m.OwnedFiles()}, err

	case "rpm-db-entry", "rpm-archive":
		m, err := decodeAs[syftpkg.RpmDBEntry](entry.Metadata)
		kept := syftpkg.RpmDBEntry{SourceRpm: m.SourceRpm, Epoch: m.Epoch, Arch: m.Arch, ModularityLabel: m.ModularityLabel}
		return packageMetadata{forMatching: kept, ownedFiles: m.OwnedFiles()}, err

	case "apk-db-entry":
		m, err := decodeAs[syftpkg.ApkDBEntry](entry.Metadata)
		kept := syftpkg.ApkDBEntry{OriginPackage: m.OriginPackage, Architecture: m.Architecture}
		return packageMetadata{forMatching: kept, ownedFiles: m.OwnedFiles()}, err

	case "go-module-buildinfo-entry":
		m, err := decodeAs[syftpkg.GolangBinaryBuildinfoEntry](entry.Metadata)
		kept := syftpkg.GolangBinaryBuildinfoEntry{Symbols: m.Symbols}
		if m.MainModule == entry.Name {
			kept.MainModule = m.MainModule
		}
		return packageMetadata{forMatching: kept}, err

	case "java-archive":
		m, err := decodeAs[syftpkg.JavaArchive](entry.Metadata)
		return packageMetadata{forMatching: namesOfJar(m), virtualPath: m.VirtualPath}, err

	case "java-jvm-installation":
		m, err := decodeAs[syftpkg.JavaVMInstallation](entry.Metadata)
		kept := syftpkg.JavaVMRelease{
			JavaRuntimeVersion: m.Release.JavaRuntimeVersion, JavaVersion: m.Release.JavaVersion,
			FullVersion: m.Release.FullVersion, SemanticVersion: m.Release.SemanticVersion,
		}
		return packageMetadata{forMatching: syftpkg.JavaVMInstallation{Release: kept}}, err
	}
	return packageMetadata{}, nil
}

// namesOfJar leaves out the rest of the manifest, which can be long, and can differ with each build.
func namesOfJar(jar syftpkg.JavaArchive) (kept syftpkg.JavaArchive) {
	if pom := jar.PomProperties; pom != nil {
		kept.PomProperties = &syftpkg.JavaPomProperties{GroupID: pom.GroupID, ArtifactID: pom.ArtifactID}
	}
	if jar.Manifest == nil {
		return kept
	}
	for _, field := range jar.Manifest.Main {
		if field.Key == "Name" {
			kept.Manifest = &syftpkg.JavaManifest{Main: syftpkg.KeyValues{field}}
		}
	}
	return kept
}

func decodeAs[T any](data jsontext.Value) (value T, err error) {
	if len(data) > 0 {
		err = json.Unmarshal(data, &value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	return value, err
}
