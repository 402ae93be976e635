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

// Files holds the contents of a chart's files, by path.
type Files = map[string]string

// ChartArchive packages a Helm chart. The same files always produce the same bytes.
func ChartArchive(t testing.TB, name, version string, files Files) []byte {
	t.Helper()
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	files = maps.Clone(files)
	files["Chart.yaml"] = fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}", name, version)

	for _, path := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name + "/" + path, Mode: 0o644, Size: int64(len(files[path]))}
		testenv.Check(t, archive.WriteHeader(header))
		testenv.Must(archive.Write([]byte(files[path])))(t)
	}
	testenv.Check(t, errors.Join(archive.Close(), zipped.Close()))
	return data.Bytes()
}
