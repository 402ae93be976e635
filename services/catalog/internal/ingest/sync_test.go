package ingest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
)

// anyScan stands in for a cache in which every scan exists.
type anyScan struct{ client.Client }

func (anyScan) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

func TestAFullDiskIsNamedBeforeAnOutputThatCannotBeReadOrARequestedCopy(t *testing.T) {
	const full, empty = 0, 1 << 30
	const fullMessage = "the catalog's disk is full"
	for _, tc := range []struct {
		free          int64
		copyRequested bool
		start, end    string
	}{
		{free: full, start: fullMessage, end: "not mounted"},
		{free: full, copyRequested: true, start: fullMessage, end: "not mounted"},
		{free: empty, copyRequested: true, start: "The catalog is waiting for a Job"},
	} {
		files := testenv.Must(sbomfile.Open(t.TempDir()))(t)
		files.Space = func() (sbomfile.Space, error) { return sbomfile.Space{Free: tc.free, Total: empty}, nil }
		in := New(anyScan{}, &sbomstore.Store{Files: files, Index: &index.Index{}}, sbomreader.Opener{}, Settings{})
		in.outputs.open = func(context.Context, *kusari.NamespaceScan, string) (output.Store, error) {
			return nil, errors.New("the PVC is not mounted")
		}

		stored := &stocktake.SBOM{Location: "pvc://sboms/a", Checksum: output.Checksum(nil)}
		imageScan := &stocktake.ImageScan{Status: stocktake.ImageScanStatus{SBOM: stored, CopyRequested: tc.copyRequested}}
		state, _ := in.check(t.Context(), imageScan, sbomState{})
		in.setState(client.ObjectKeyFromObject(imageScan), state)
		_, _, message := in.Document(imageScan)
		if !strings.HasPrefix(message, tc.start) || !strings.HasSuffix(message, tc.end) {
			t.Errorf("%+v: got %q", tc, message)
		}
	}
}
