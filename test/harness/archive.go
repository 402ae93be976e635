package harness

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Files are a chart's, by path.
type Files = map[string]string

// ChartArchive packs a chart. The same files give the same bytes.
func ChartArchive(t testing.TB, name, version string, files Files) []byte {
	t.Helper()
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	files = maps.Clone(files)
	files["Chart.yaml"] = fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}", name, version)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		testenv.Check(t, archive.WriteHeader(&tar.Header{Name: name + "/" + path, Mode: 0o644, Size: int64(len(files[path]))}))
		testenv.Must(archive.Write([]byte(files[path])))(t)
	}
	testenv.Check(t, errors.Join(archive.Close(), zipped.Close()))
	return data.Bytes()
}
