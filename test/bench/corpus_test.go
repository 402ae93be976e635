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

// corpus builds images from the layers that hack/corpus.sh creates, and pushes them to a registry.
type corpus struct {
	t            testing.TB
	layerDir     string
	registryHost string
	// layers caches the layers by name, because loading one computes its digests.
	layers map[string]v1.Layer
}

func newCorpus(t testing.TB, registryHost string) *corpus {
	layerDir := os.Getenv("STOCKTAKE_CORPUS")
	if layerDir == "" {
		t.Skip("this needs the image corpus; run make bench-scanner, bench-cluster or test-corpus")
	}
	return &corpus{t: t, layerDir: layerDir, registryHost: registryHost, layers: map[string]v1.Layer{}}
}

// push pushes an image that has the named layers, and returns its ref. The tag is the last layer's name.
func (c *corpus) push(layerNames ...string) string {
	config := v1.Config{Cmd: []string{"/bin/sleep", "86400"}}
	image := testenv.Must(ociimage.New(runtime.GOARCH, config))(c.t)
	for _, name := range layerNames {
		image = testenv.Must(mutate.AppendLayers(image, c.layer(name)))(c.t)
	}

	ref := c.registryHost + "/corpus:" + layerNames[len(layerNames)-1]
	registry.Push(c.t, ref, image)
	return ref
}

func (c *corpus) layer(name string) v1.Layer {
	if c.layers[name] == nil {
		path, mediaType := filepath.Join(c.layerDir, name+".tar.gz"), types.OCILayer
		if strings.HasSuffix(name, "-zstd") {
			path, mediaType = filepath.Join(c.layerDir, name+".tar.zst"), types.OCILayerZStd
		}
		c.layers[name] = testenv.Must(tarball.LayerFromFile(path, tarball.WithMediaType(mediaType)))(c.t)
	}
	return c.layers[name]
}

// pushSharedBaseImages pushes twenty images that each add one application to the same Debian layer.
func (c *corpus) pushSharedBaseImages() (refs []string) {
	paths := testenv.Must(filepath.Glob(filepath.Join(c.layerDir, "on-base-*.tar.gz")))(c.t)
	for _, path := range paths {
		application := strings.TrimSuffix(filepath.Base(path), ".tar.gz")
		refs = append(refs, c.push("debian", application))
	}
	return refs
}
