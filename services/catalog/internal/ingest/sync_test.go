package ingest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// anyScan stands in for a cache in which every scan exists.
type anyScan struct{ client.Client }

func (anyScan) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

func TestAFullDiskIsNamedBeforeAnOutputThatCannotBeRead(t *testing.T) {
	files := testenv.Must(sbomfile.Open(t.TempDir()))(t)
	files.Space = func() (sbomfile.Space, error) { return sbomfile.Space{Total: 1 << 30}, nil }
	unmounted := errors.New("the PVC is not mounted")
	open := func(context.Context, *kusari.NamespaceScan, string) (output.Store, error) { return nil, unmounted }
	outputs := newOutputCache(open, clock.RealClock{})
	in := &Ingester{client: anyScan{}, store: &sbomstore.Store{Files: files}, outputs: outputs}

	imageScan := &stocktake.ImageScan{Status: stocktake.ImageScanStatus{SBOM: &stocktake.SBOM{Location: "pvc://sboms/a"}}}
	result := in.sync(t.Context(), imageScan, sbomState{})
	if !errors.Is(result.err, unmounted) || !strings.HasPrefix(result.err.Error(), storage.ErrFull.Error()) {
		t.Errorf("got %v, want the full disk and then the output's error", result.err)
	}
}
