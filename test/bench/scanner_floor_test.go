package bench

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/internal/registry/decompress"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// measureFloor returns the median time to fetch an image's layers, inflate them and check both of their digests, with
// the scanner's own inflater. It leaves out the start of a process.
func measureFloor(b *testing.B, runs int, ref string) float64 {
	var seconds []float64
	for range runs {
		start := time.Now()
		image := testenv.Must(remote.Image(testenv.Must(name.ParseReference(ref))(b)))(b)
		var group errgroup.Group
		group.SetLimit(4)
		for _, layer := range testenv.Must(image.Layers())(b) {
			group.Go(func() error { return fetchAndCheck(layer) })
		}
		testenv.Check(b, group.Wait())
		seconds = append(seconds, time.Since(start).Seconds())
	}
	slices.Sort(seconds)
	return seconds[runs/2]
}

func fetchAndCheck(layer v1.Layer) error {
	blob, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer blob.Close()
	archive, err := decompress.NewReader(blob)
	if err != nil {
		return err
	}
	defer archive.Close()

	hash := sha256.New()
	_, copyErr := io.Copy(hash, archive)
	diffID, err := layer.DiffID()
	if got := fmt.Sprintf("%x", hash.Sum(nil)); got != diffID.Hex {
		err = errors.Join(err, fmt.Errorf("got the digest %s, want %s", got, diffID.Hex))
	}
	return errors.Join(copyErr, err)
}
