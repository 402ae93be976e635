package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

func TestADeletedOrDamagedSBOMIsNoticedAndStoredAgain(t *testing.T) {
	t.Parallel()
	const image = "reg.test/app:1"
	cluster := newCatalogCluster(t, sbomsByRef{image: cycloneDX("log@1")}, "--set=jobs.retryAfter=1s,jobs.retryMax=2s")
	namespace, scan := cluster.scanImages(t, image)
	cluster.Edit(t, scan, func() { scan.Spec.RescanPolicy = kusari.RescanIfChanged })
	file := cluster.sbomFile(scan.Status.ScannedImages[0].SBOMLocation)

	truncate := func(file string) error { return os.Truncate(file, 10) }
	for _, damage := range []func(file string) error{os.Remove, truncate} {
		cluster.plugin.AwaitFind(t, "log", catalogapi.Yes)

		// Suspend the scan, or it would scan the image again before the test sees the loss.
		cluster.Edit(t, scan, func() { scan.Spec.Suspend = true })
		cluster.AwaitMessage(t, scan, kusari.ReasonScanCompleted, "spec.suspend")
		testenv.Check(t, damage(file))
		cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, string(stocktake.ReasonSBOMLost))
		if len(scan.Status.ScannedImages) > 0 {
			t.Errorf("the status still lists %+v", scan.Status.ScannedImages)
		}
		cluster.plugin.AwaitStatus(t, "--fail-under 100 -n "+namespace, harness.ExitNo,
			has.FailedImage(image, stocktake.ReasonSBOMLost))

		cluster.Edit(t, scan, func() { scan.Spec.Suspend = false })
		cluster.Await(t, scan, harness.Completed(1, 1))
		cluster.awaitSBOM(t, "app:1", image)
	}
	cluster.ExpectCreated(t, scan, 3)
}

func TestTheCatalogReadsTheLargestSBOMsThatAJobStores(t *testing.T) {
	t.Parallel()
	// This makes 80 MB. The packages are few, so that the wait does not depend on how fast they are indexed.
	const packages, descriptionSize = 400, 200_000
	description := strings.Repeat("x", descriptionSize)
	var sbom strings.Builder
	sbom.WriteString(`{"spdxVersion":"SPDX-2.3","SPDXID":"SPDXRef-DOCUMENT","packages":[{"name":"first"}`)
	for i := range packages {
		fmt.Fprintf(&sbom, `,{"name":"p%d","versionInfo":"1.0.0","description":%q}`, i, description)
	}
	sbom.WriteString("]}")

	cluster := newCatalogCluster(t, sbomsByRef{"reg.test/app:1": sbom.String()})
	testenv.Check(t, cluster.catalog.RestartWithoutRaceDetector())
	namespace, scan := cluster.newScan(t)
	scan.Spec.ScanFormat = kusari.FormatSPDX23
	cluster.runWorkload(t, namespace, "shop", "reg.test/app:1")
	cluster.Add(t, scan)
	lastPackage := fmt.Sprint("p", packages-1)
	cluster.plugin.AwaitFind(t, lastPackage, catalogapi.Yes, has.Result(has.Row{Package: lastPackage}))
}
