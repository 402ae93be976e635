package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

const storedImage = "reg.test/app:1"

// storeScenario has a suspended scan on the built-in store, whose one image has had two SBOMs.
type storeScenario struct {
	catalogCluster
	scan              *kusari.NamespaceScan
	replaced, current string
}

func TestTheBuiltInStoreKeepsItsSBOMsThroughDamageAndABackup(t *testing.T) {
	t.Parallel()
	s := storeScenario{replaced: cycloneDX("log@1"), current: cycloneDX("log@2")}
	s.catalogCluster = newCatalogCluster(t, sbomsByRef{storedImage: s.current})
	namespace, scan := s.newScan(t)
	s.scan = scan
	scan.Spec.Output = kusari.Output{}
	s.runWorkload(t, namespace, "shop", storedImage)

	s.Node.Script(scan.Namespace, standin.Always(standin.Outcome{SBOM: []byte(s.replaced)}))
	s.Add(t, scan)
	s.Await(t, scan, harness.Completed(1, 1))
	s.Node.Script(scan.Namespace, standin.Always(standin.Outcome{SBOM: []byte(s.current)}))
	s.Rescan(t, scan)
	s.Await(t, scan, harness.Completed(2, 1))
	s.Edit(t, scan, func() { scan.Spec.Suspend = true })
	s.Await(t, scan, harness.State{Message: "spec.suspend"})
	s.expectBothSBOMs(t)

	archive := filepath.Join(t.TempDir(), "catalog.tar")
	s.plugin.Await(t, "backup "+archive, harness.ExitOK, "Saved 2 SBOMs")
	s.checkPermissions(t, archive)
	s.damageTheDatabase(t)
	s.loseTheVolumeAndRestore(t, archive)
	s.damageTheFiles(t)
}

func checksumPath(sbom string) string { return "/api/v1/sboms/" + output.Checksum([]byte(sbom)) }

func (s storeScenario) expectBothSBOMs(t *testing.T) {
	t.Helper()
	s.plugin.AwaitFind(t, "log", catalogapi.Yes, has.Results(has.Row{Package: "log", Version: "2"}))
	s.awaitSBOM(t, "app:1", storedImage)
	expectEqual(t, "the replaced SBOM", s.replaced, s.fetch(t, checksumPath(s.replaced)))
}

func (s storeScenario) checkPermissions(t *testing.T, archive string) {
	namespace := s.scan.Namespace
	token := testenv.Must(s.Token(namespace, "default"))(t)
	for _, sbom := range []string{s.replaced, s.current} {
		status, _ := httpGet(t, s.catalog.Exposed+checksumPath(sbom), token)
		expectEqual(t, "the status without permissions", http.StatusNotFound, status)
	}

	s.kubectl(t, "create serviceaccount reader -n "+namespace)
	s.kubectl(t, "create role reader --verb=get --resource=namespacescans -n "+namespace)
	s.kubectl(t, "create rolebinding reader --role=reader --serviceaccount="+namespace+":reader -n "+namespace)
	token = testenv.Must(s.Token(namespace, "reader"))(t)
	testenv.Check(t, testenv.Poll(testenv.Timeout, func() error {
		if _, body := httpGet(t, s.catalog.Exposed+checksumPath(s.replaced), token); body != s.replaced {
			return fmt.Errorf("the scan's reader got %s", body)
		}
		return nil
	}))

	exposed := newPlugin(testenv.Must(s.KubeconfigOf(namespace, "reader"))(t), s.catalog.Exposed)
	exposed.Await(t, "backup "+archive, harness.ExitError, "port-forward")
	exposed.Await(t, "restore "+archive, harness.ExitError, "port-forward")
}

func (s storeScenario) damageTheDatabase(t *testing.T) {
	testenv.Check(t, s.catalog.Stop())
	// The first page stays, so that the database opens and then fails to load.
	const pageSize = 4096
	file := filepath.Join(s.catalog.Data, "catalog.db")
	content := testenv.Must(os.ReadFile(file))(t)
	clear(content[pageSize:])
	testenv.Check(t, os.WriteFile(file, content, 0o600))
	testenv.Check(t, s.catalog.Start())

	s.expectBothSBOMs(t)
	setAside := testenv.Must(filepath.Glob(filepath.Join(s.catalog.Data, "damaged", "*.db")))(t)
	if len(setAside) != 1 || !bytes.Equal(testenv.Must(os.ReadFile(setAside[0]))(t), content) {
		t.Errorf("got the files %q, want the damaged database", setAside)
	}
}

func (s storeScenario) loseTheVolumeAndRestore(t *testing.T, archive string) {
	s.catalog.Kill()
	testenv.Check(t, os.RemoveAll(s.catalog.Data))
	patient := s.catalog.Standby("--verify-every=1h") // It does not report the loss before the restore.
	testenv.Check(t, patient.Start())
	defer patient.Kill()
	s.plugin.AwaitFind(t, "log", catalogapi.NotCertain, has.Searched(0, 1))

	whole := testenv.Must(os.ReadFile(archive))(t)
	testenv.Check(t, os.WriteFile(archive+".cut", whole[:len(whole)-1], 0o600))
	s.plugin.Await(t, "restore "+archive+".cut", harness.ExitError, "cut short")
	s.plugin.Await(t, "restore "+archive, harness.ExitOK, "Restored 2 SBOMs")
	if stdout, _, code := s.plugin.Run(t, "find", "log"); code != harness.ExitOK {
		t.Errorf("the first search after the restore says: %s", stdout)
	}

	patient.Kill()
	testenv.Check(t, s.catalog.Start())
	s.expectBothSBOMs(t)
}

func (s storeScenario) damageTheFiles(t *testing.T) {
	for _, file := range testenv.Must(filepath.Glob(filepath.Join(s.catalog.Data, "sboms", "*.zst")))(t) {
		testenv.Check(t, os.Truncate(file, 10))
	}
	s.AwaitMessage(t, s.scan, kusari.ReasonScanFailed, string(stocktake.ReasonSBOMLost))
}
