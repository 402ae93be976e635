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
		kept := syftpkg.JavaArchive{PomProperties: m.PomProperties, Manifest: m.Manifest}
		return packageMetadata{forMatching: kept, virtualPath: m.VirtualPath}, err

	case "java-jvm-installation":
		m, err := decodeAs[syftpkg.JavaVMInstallation](entry.Metadata)
		return packageMetadata{forMatching: syftpkg.JavaVMInstallation{Release: m.Release}}, err
	}
	return packageMetadata{}, nil
}

func decodeAs[T any](data jsontext.Value) (value T, err error) {
	if len(data) > 0 {
		err = json.Unmarshal(data, &value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	return value, err
}
