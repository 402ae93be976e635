package upload

import (
	"cmp"
	"crypto/tls"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var catalogSecret = sync.OnceValues(catalogupload.NewSecretData)

// standInCatalog takes the catalog's place, so that a test can make it fail.
type standInCatalog struct {
	sync.Mutex
	sboms, records map[string]string
	// failures are the status codes of the next responses. Zero lets a request through.
	failures []int
}

func (c *standInCatalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.Lock()
	defer c.Unlock()
	body, _ := io.ReadAll(r.Body)
	checksum := strings.TrimPrefix(r.URL.Path, catalogupload.SBOMsPath)
	checksum, isRecord := strings.CutSuffix(checksum, catalogupload.RecordSuffix)

	var failure int
	if len(c.failures) > 0 {
		failure, c.failures = c.failures[0], c.failures[1:]
	}
	switch {
	case failure != 0 || r.Header.Get("Authorization") != "Bearer token":
		http.Error(w, "by rule", cmp.Or(failure, http.StatusUnauthorized))
	case r.Method == http.MethodPut && !isRecord:
		c.sboms[checksum] = string(body)
	case c.sboms[checksum] == "":
		w.WriteHeader(http.StatusNotFound)
	case isRecord:
		c.records[checksum] = string(body)
	}
}

func (c *standInCatalog) fail(statuses ...int) {
	c.Lock()
	defer c.Unlock()
	c.failures = statuses
}

func (c *standInCatalog) wipe() {
	c.Lock()
	defer c.Unlock()
	c.sboms, c.records = map[string]string{}, map[string]string{}
}

func (c *standInCatalog) expectSBOMs(t *testing.T, sboms ...string) {
	t.Helper()
	c.Lock()
	defer c.Unlock()
	want := map[string]string{}
	for _, sbom := range sboms {
		want[output.Checksum([]byte(sbom))] = sbom
	}
	if !maps.Equal(c.sboms, want) {
		t.Errorf("the catalog has %v, want %v", c.sboms, want)
	}
}

func (c *standInCatalog) recordOf(sbom string) string {
	c.Lock()
	defer c.Unlock()
	return c.records[output.Checksum([]byte(sbom))]
}

// startCatalog gives the pod a catalog, and a scan record to send.
func (p *testPod) startCatalog(t *testing.T) *standInCatalog {
	secret := testenv.Must(catalogSecret())(t)
	catalog := &standInCatalog{}
	catalog.wipe()
	server := httptest.NewUnstartedServer(catalog)
	pair := testenv.Must(tls.X509KeyPair(secret[corev1.TLSCertKey], secret[corev1.TLSPrivateKeyKey]))(t)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)

	dir := t.TempDir()
	p.task.CatalogURL, p.paths.CatalogDir, p.paths.RecordFile = server.URL, dir, filepath.Join(dir, "record")
	for name, data := range map[string][]byte{
		catalogupload.TokenKey:       []byte("token"),
		catalogupload.CertificateKey: secret[corev1.TLSCertKey],
		"record":                     []byte("the record"),
	} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return catalog
}

func newBuiltInPod(t *testing.T) (*testPod, *standInCatalog) {
	period, interval := retryPeriod, retryInterval
	t.Cleanup(func() { retryPeriod, retryInterval = period, interval })
	retryInterval = time.Millisecond

	p := newTestPod(t, &testOutput{destination: output.Destination{Type: kusari.OutputCatalog, Root: output.CatalogRoot}})
	return p, p.startCatalog(t)
}

func TestTheBuiltInStoreGetsOnlyWhatItLacks(t *testing.T) {
	p, catalog := newBuiltInPod(t)
	first, changed, again := scanOf("a"), scanOf("b"), scanOf("b")

	p.scan(t, first)
	if got := p.scan(t, scanOf("a")); !got.Kept || got.Checksum != output.Checksum([]byte(first)) {
		t.Errorf("an unchanged rescan reported %+v, want the first SBOM", got)
	}
	p.expectConfirmed(t)
	p.scan(t, changed)
	catalog.expectSBOMs(t, first, changed)
	if got := catalog.recordOf(changed); got != "the record" {
		t.Errorf("got the record %q", got)
	}

	catalog.wipe()
	p.expectOutdated(t, lost)
	p.scan(t, again)
	catalog.expectSBOMs(t, again)
}

func TestAnUploadOutlastsAShortOutageAndARejectedRecord(t *testing.T) {
	p, catalog := newBuiltInPod(t)
	catalog.fail(http.StatusServiceUnavailable, http.StatusInsufficientStorage, 0, http.StatusBadRequest)
	p.scan(t, sampleSBOM)
	catalog.expectSBOMs(t, sampleSBOM)
}

func TestEachFailureOfTheBuiltInStoreIsClassified(t *testing.T) {
	p, catalog := newBuiltInPod(t)
	p.scan(t, sampleSBOM)

	catalog.fail(http.StatusRequestEntityTooLarge)
	_, err := p.tryScan(t, scanOf("a"))
	expectFailure(t, err, stocktake.ReasonUploadFailed, "refused it: by rule")

	retryPeriod = 0
	catalog.fail(http.StatusInsufficientStorage, http.StatusServiceUnavailable)
	_, err = p.tryScan(t, scanOf("a"))
	expectFailure(t, err, stocktake.ReasonCatalogUnavailable, "by rule")
	_, err = p.tryCheck(t)
	expectFailure(t, err, stocktake.ReasonCatalogUnavailable, "503")

	p.paths.CatalogDir = t.TempDir()
	_, err = p.tryScan(t, scanOf("a"))
	expectFailure(t, err, stocktake.ReasonUploadFailed, "the catalog's credentials")
}

func TestTheCatalogGetsTheBytesThatTheReportNames(t *testing.T) {
	p, first := newTestPod(t, volumeOutput(t)), scanOf("a")
	catalog := p.startCatalog(t)

	jobs := []func(){
		func() { p.scan(t, first) },
		func() { p.scan(t, scanOf("a")) },
		func() { p.expectConfirmed(t) },
		func() {
			p.task.Previous = nil
			p.scan(t, scanOf("a"))
		},
	}
	for _, job := range jobs {
		catalog.wipe()
		job()
		catalog.expectSBOMs(t, first)
	}
	if got := catalog.recordOf(first); got != "the record" {
		t.Errorf("got the record %q", got)
	}
}

func TestAFailedCopyDoesNotFailAScanWithItsOwnOutput(t *testing.T) {
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusBadRequest} {
		p := newTestPod(t, volumeOutput(t))
		catalog := p.startCatalog(t)
		catalog.fail(status, status)
		p.expectAdded(t, scanOf("a"), atDigestPath)
		p.expectConfirmed(t)
		catalog.expectSBOMs(t)
	}
}
