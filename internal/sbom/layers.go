package sbom

import (
	"hash/maphash"
	"strings"
	"unique"
)

const (
	// maxLayeredFiles and maxLayers limit the memory that the files of an untrusted document can use.
	maxLayeredFiles = 500_000
	maxLayers       = 1024
)

var pathSeed = maphash.MakeSeed()

// fileLayers remembers which layer holds each file. In SPDX, Syft gives the layer of a file and not of a package.
type fileLayers struct {
	// layerByPath is keyed by a hash, because the paths would be most of a document.
	layerByPath map[uint64]unique.Handle[string]
	layers      map[unique.Handle[string]]bool
}

// add reads a file's comment, such as "layerID: sha256:...".
func (f *fileLayers) add(path, comment string) {
	diffID, found := strings.CutPrefix(comment, "layerID: ")
	if !found || len(diffID) > maxValueBytes || len(f.layerByPath) >= maxLayeredFiles || len(f.layers) >= maxLayers {
		return
	}
	if f.layerByPath == nil {
		f.layerByPath = map[uint64]unique.Handle[string]{}
		f.layers = map[unique.Handle[string]]bool{}
	}
	layer := unique.Make(diffID)
	f.layers[layer] = true
	f.layerByPath[hashPath(path)] = layer
}

// of returns "" for an unknown file. A file in an archive is in the layer of the outermost archive.
func (f *fileLayers) of(path string) string {
	outermost, _, _ := strings.Cut(path, "!/")
	layer, found := f.layerByPath[hashPath(outermost)]
	if !found {
		return ""
	}
	return layer.Value()
}

func hashPath(path string) uint64 { return maphash.String(pathSeed, strings.TrimPrefix(path, "/")) }
