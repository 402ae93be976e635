package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// scannedImage is a running image that has a namespace and a scan to itself.
type scannedImage struct {
	ref  string
	scan *kusari.NamespaceScan
}

// scanNewImage creates a scan with no schedule. A zero destination is the built-in store.
func scanNewImage(t *testing.T, destination kusari.Output) scannedImage {
	namespace := cluster.Namespace(t)
	image := scannedImage{ref: pushImage(t, namespace, "app", "1"), scan: harness.NewScan(namespace)}
	image.scan.Spec = kusari.NamespaceScanSpec{Target: image.scan.Spec.Target, Output: destination}
	runImages(t, namespace, image.ref)
	cluster.Add(t, image.scan)
	return image
}

// awaitSearchable waits until the catalog finds the image's package and serves its SBOM. It returns the checksum.
func (i scannedImage) awaitSearchable(t *testing.T) (checksum string) {
	t.Helper()
	inNamespace := " -n " + i.scan.Namespace
	plugin.AwaitFind(t, packageOf(i.ref)+inNamespace, catalogapi.Yes)
	cluster.Await(t, i.scan, harness.Completed(1, 1))
	checksum = cluster.ImageScans(t, i.scan)[0].Status.SBOM.Checksum
	plugin.AwaitOutput(t, "get "+i.ref+inNamespace, harness.ExitOK, func(stdout, _ string) error {
		if got := output.Checksum([]byte(stdout)); got != checksum {
			return fmt.Errorf("got the checksum %s, want %s", got, checksum)
		}
		return nil
	})
	return checksum
}

// This test is serial because it deletes the pods of the catalog and of NATS, and then the catalog's PVC.
func TestTheCatalogOutlivesItsPodAndItsPVC(t *testing.T) {
	builtIn := scanNewImage(t, kusari.Output{})
	onPVC := scanNewImage(t, harness.PVCOutput("sboms", harness.Name(t)))
	retired := scanNewImage(t, kusari.Output{})
	builtIn.awaitSearchable(t)
	onPVC.awaitSearchable(t)
	retiredChecksum := retired.awaitSearchable(t)
	cluster.Remove(t, retired.scan)
	pendingEvents := addConsumer(t, builtIn.scan)
	eventsBefore := pendingEvents()

	deletePods(t, "catalog,nats")
	expectEqual(t, "the consumer's pending events", eventsBefore, pendingEvents())
	for _, image := range []scannedImage{builtIn, onPVC} {
		image.awaitSearchable(t)
		cluster.ExpectCreated(t, image.scan, 1)
	}

	backup := takeBackup(t)
	kubectlIn(t, harness.ReleaseNamespace, "delete", "pvc", "stocktake-catalog", "--wait=false")
	deletePods(t, "catalog")
	for _, image := range []scannedImage{builtIn, onPVC} {
		image.awaitSearchable(t)
		cluster.ExpectCreated(t, image.scan, 2)
	}
	expectEqual(t, "the scanner containers of the Jobs for the PVC", 1, countInitContainers(t, onPVC.scan))

	// No scan refers to the retired image any more, so only the backup can bring its SBOM back.
	retiredURL := forwardToCatalog(t) + "api/v1/sboms/" + retiredChecksum
	expectEqual(t, "the retired SBOM before the restore", http.StatusNotFound, statusOf(t, retiredURL))
	plugin.Await(t, "restore "+backup, harness.ExitOK)
	expectEqual(t, "the retired SBOM after the restore", http.StatusOK, statusOf(t, retiredURL))
	builtIn.awaitSearchable(t)
}

// deletePods deletes the pods of a comma-separated list of components, and waits until they have stopped.
func deletePods(t *testing.T, components string) {
	t.Helper()
	kubectlIn(t, harness.ReleaseNamespace, "delete", "pods", "-l", "app.kubernetes.io/component in ("+components+")")
}

func takeBackup(t *testing.T) (file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "backup")
	plugin.Await(t, "backup "+file, harness.ExitOK)
	return file
}

func countInitContainers(t *testing.T, scan *kusari.NamespaceScan) (count int) {
	t.Helper()
	for _, job := range cluster.AwaitJobs(t, scan, 2) {
		count += len(job.Spec.Template.Spec.InitContainers)
	}
	return count
}

// forwardToCatalog returns a loopback URL of the catalog's current pod, with a trailing slash.
func forwardToCatalog(t *testing.T) string {
	t.Helper()
	ui := startPlugin(t, "ui", "--no-browser", "--port=0")
	if !ui.Scan() {
		t.Fatal("ui printed no address")
	}
	return ui.Text()
}

func statusOf(t *testing.T, url string) int {
	t.Helper()
	response, err := http.Get(url)
	testenv.Check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// addConsumer creates a durable consumer of a scan's scan.completed events, and waits until it has one. The returned
// function counts the events that it has not been sent.
func addConsumer(t *testing.T, scan *kusari.NamespaceScan) (pending func() uint64) {
	t.Helper()
	ca := filepath.Join(t.TempDir(), "ca.crt")
	pem := cluster.Secret(t, harness.ReleaseNamespace, "stocktake-nats-ca")["ca.crt"]
	testenv.Check(t, os.WriteFile(ca, []byte(pem), 0o600))
	password := cluster.Secret(t, harness.ReleaseNamespace, "stocktake-nats-subscriber")["password"]
	login := nats.UserInfo("subscriber", password)
	conn := testenv.Must(nats.Connect("tls://"+os.Getenv("NATS_ADDRESS"), nats.RootCAs(ca), login))(t)
	t.Cleanup(conn.Close)

	js := testenv.Must(jetstream.New(conn))(t)
	consumer := testenv.Must(js.CreateConsumer(t.Context(), messages.EventStream("stocktake"), jetstream.ConsumerConfig{
		Durable:       scan.Name,
		FilterSubject: messages.ScanCompleted.Subject("stocktake", scan.Namespace, scan.Name),
	}))(t)
	return func() (count uint64) {
		testenv.Eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			info, err := consumer.Info(ctx)
			if err != nil || info.NumPending == 0 {
				return cmp.Or(err, errors.New("the consumer has no event"))
			}
			count = info.NumPending
			return nil
		})
		return count
	}
}
