package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestADeletedSBOMIsNoticedAndStoredAgain(t *testing.T) {
	w := newCatalog(t, map[string]string{"reg.test/app:1": cycloneDX("log@1")}, "--set=jobs.retryAfter=1s,jobs.retryMax=2s")
	namespace, scan := w.scanned("reg.test/app:1")
	w.Edit(t, scan, func() { scan.Spec.RescanPolicy = kusari.RescanIfChanged })
	file := filepath.Join(w.catalog.PVCDir, strings.TrimPrefix(scan.Status.ScannedImages[0].SBOMLocation, "pvc://"))
	for _, harm := range []func() error{func() error { return os.Remove(file) }, func() error { return os.Truncate(file, 10) }} {
		w.sbom.Await(t, "find log", 0)
		w.Edit(t, scan, func() { scan.Spec.Suspend = true })
		w.Await(t, scan, harness.State{Reason: kusari.ReasonScanCompleted, Message: "Suspended"})
		testenv.Check(t, harm())
		if w.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: "SBOMLost"}); len(scan.Status.ScannedImages) > 0 {
			t.Errorf("status still lists %+v", scan.Status.ScannedImages)
		}
		w.sbom.Await(t, "status --fail-under 100 -n "+namespace, 1, "deleted or damaged")
		w.Edit(t, scan, func() { scan.Spec.Suspend = false })
		w.Await(t, scan, harness.Completed(1, 1))
		w.sbom.Await(t, "get app:1", 0, `"name":"log"`)
	}
	w.ExpectCreated(t, scan, 3)
}

func TestTheCatalogReadsTheLargestSBOMsThatAJobStores(t *testing.T) {
	const count = 27_000
	var text strings.Builder
	text.WriteString(`{"spdxVersion":"SPDX-2.3","SPDXID":"SPDXRef-DOCUMENT","packages":[{"name":"first"}`)
	for i := range count {
		fmt.Fprintf(&text, `,{"name":"p%d","versionInfo":"1.0.0","description":%q}`, i, strings.Repeat("x", 3000))
	}
	w := newCatalog(t, map[string]string{"reg.test/app:1": text.String() + "]}"})
	scan := harness.NewScan(w.Namespace(t))
	scan.Spec.ScanFormat = kusari.FormatSPDX23
	w.pod(scan.Namespace, "shop", "reg.test/app:1")
	w.Add(t, scan)
	w.sbom.Await(t, fmt.Sprint("find p", count-1), 0)
}
