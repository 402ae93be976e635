package bench

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

// corpus pushes images that are made of the layers from hack/corpus.sh.
type corpus struct {
	b         testing.TB
	dir, host string
	layers    map[string]v1.Layer
}

func newCorpus(b testing.TB, host string) *corpus {
	dir := os.Getenv("STOCKTAKE_CORPUS")
	if dir == "" {
		b.Skip("this needs its images; run make bench-scanner, bench-cluster or test-corpus")
	}
	return &corpus{b: b, dir: dir, host: host, layers: map[string]v1.Layer{}}
}

// push returns the ref of an image of these layers, named after the last.
func (c *corpus) push(names ...string) string {
	image := testenv.Must(ociimage.New(runtime.GOARCH, v1.Config{Cmd: []string{"/bin/sleep", "86400"}}))(c.b)
	for _, name := range names {
		if c.layers[name] == nil {
			c.layers[name] = testenv.Must(tarball.LayerFromFile(filepath.Join(c.dir, name+".tar.gz"), tarball.WithMediaType(types.OCILayer)))(c.b)
		}
		image = testenv.Must(mutate.AppendLayers(image, c.layers[name]))(c.b)
	}
	ref := c.host + "/corpus:" + names[len(names)-1]
	registry.Push(c.b, ref, image)
	return ref
}

// onOneBase returns the twenty images that each add an application to Debian.
func (c *corpus) onOneBase() (refs []string) {
	for _, file := range testenv.Must(filepath.Glob(filepath.Join(c.dir, "on-base-*.tar.gz")))(c.b) {
		refs = append(refs, c.push("debian", strings.TrimSuffix(filepath.Base(file), ".tar.gz")))
	}
	return refs
}

// syftArgs ask for what our scanner gives: packages, and no listing of files.
func syftArgs(ref, file string) []string {
	return []string{"scan", "registry:" + ref, "--quiet", "--select-catalogers=-file", "--output", "cyclonedx-json@1.6=" + file}
}

var syftEnv = []string{"SYFT_CHECK_FOR_APP_UPDATE=false", "SYFT_FILE_METADATA_SELECTION=none"}
