package record

import (
	"maps"
	"path"
	"strings"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/format/syftjson/model"
	"github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// ReadInstalledLayers notes which layer has the files of each of a distribution's packages. The package database does
// not tell, because every layer that installs anything rewrites it.
func (r *Recorder) ReadInstalledLayers(packages *pkg.Collection, files file.Resolver) {
	r.installedIn = map[artifact.ID]string{}
	for p := range packages.Enumerate(pkg.ApkPkg, pkg.DebPkg, pkg.RpmPkg) {
		if owner, ok := p.Metadata.(pkg.FileOwner); ok {
			r.installedIn[p.ID()] = layerOf(owner.OwnedFiles(), files)
		}
	}
}

// layerOf passes over configuration, which later layers edit, and over links, which lead to other packages' files.
func layerOf(paths []string, files file.Resolver) string {
	for _, name := range paths {
		name = path.Join("/", name)
		if strings.HasPrefix(name, "/etc/") || strings.HasPrefix(name, "/var/") {
			continue
		}
		if found := files.RelativeFileByPath(file.Location{}, name); found != nil && !isLink(name, files) {
			return found.FileSystemID
		}
	}
	return ""
}

func isLink(name string, files file.Resolver) bool {
	metadata, err := files.FileMetadataByLocation(file.NewLocation(name))
	return err != nil || metadata.LinkDestination != ""
}

func (r *Recorder) addInstalledLayer(entry *model.Package) {
	layer := r.installedIn[artifact.ID(entry.ID)]
	if layer == "" || len(entry.Locations) == 0 {
		return
	}
	// The SBOM shares the location's own map.
	annotations := map[string]string{sbom.InstalledLayerAnnotation: layer}
	maps.Copy(annotations, entry.Locations[0].Annotations)
	entry.Locations[0].Annotations = annotations
}
