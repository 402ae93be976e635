package archive

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/compression"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/pull"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

func TestTheTarballIsTaggedWithItsDigestAndHasNoZstdLayer(t *testing.T) {
	content := testenv.Must(random.Layer(100, types.OCILayer))(t)
	zstdLayer := testenv.Must(tarball.LayerFromOpener(content.Uncompressed,
		tarball.WithCompression(compression.ZStd), tarball.WithMediaType(types.OCILayerZStd)))(t)
	digits := strings.Repeat("a", 64)

	file := filepath.Join(t.TempDir(), "image.tar")
	testenv.Check(t, Write(file, &pull.Image{
		Image:    testenv.Must(mutate.AppendLayers(registry.Image(t, "amd64", "a"), zstdLayer))(t),
		Name:     imageref.Ref{Repository: "reg.test/app"},
		Resolved: report.Image{ResolvedDigest: "sha256:" + digits},
	}))

	manifest := testenv.Must(tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(file) }))(t)
	want := "reg.test/app:sha256-" + digits
	if got := manifest[0].RepoTags[0]; got != want {
		t.Errorf("got the tag %s, want %s", got, want)
	}

	zstdBytes := testenv.Must(io.ReadAll(testenv.Must(zstdLayer.Compressed())(t)))(t)
	if bytes.Contains(testenv.Must(os.ReadFile(file))(t), zstdBytes) {
		t.Error("the zstd layer was copied without conversion")
	}
	testenv.Check(t, validate.Image(testenv.Must(tarball.ImageFromPath(file, nil))(t)))
}
