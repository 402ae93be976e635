package chaos

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/pvc"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// store writes a scan's SBOM to the PVC. For the built-in store, the stand-in node uploads it. In every other run,
// a rescan finds that nothing has changed.
func (c *checker) store(jobTask *task.Task, sbom []byte) standin.Outcome {
	outcome := standin.Outcome{SBOM: sbom, Kept: jobTask.Previous != nil && jobTask.Run%2 == 0}
	if outcome.Kept || jobTask.Output.Type == kusari.OutputCatalog {
		return outcome
	}

	volume, manifest := pvc.Store(c.pvcDir), standin.ManifestOf(jobTask)
	object := output.Object{Name: jobTask.DigestPath(manifest), Data: sbom, Exclusive: true}
	err := volume.Put(c.t.Context(), object)
	if errors.Is(err, output.ErrRefused) {
		outcome.Revision = true
		object.Name = jobTask.Output.RevisionPath(jobTask.Owner, manifest, output.Checksum(sbom), jobTask.Format)
		err = volume.Put(c.t.Context(), object)
	}
	if err != nil {
		c.t.Error(err)
	}
	return outcome
}

// checkStored reads the file behind a location, and compares its checksum. The caller holds c.mu.
func (c *checker) checkStored(location, checksum string) {
	c.checksums[location] = checksum
	if data, err := c.read(location); err != nil || output.Checksum(data) != checksum {
		c.t.Errorf("%s does not hold the SBOM %s: %v", location, checksum, err)
	}
}

// read goes to the catalog's disk, and not to its API, so that it also works while the catalog is down.
func (c *checker) read(location string) ([]byte, error) {
	outputType, root, name := output.SplitLocation(location)
	if outputType != kusari.OutputCatalog {
		return os.ReadFile(filepath.Join(c.pvcDir, name))
	}
	compressed, err := os.ReadFile(filepath.Join(c.catalogDir, root, name+".zst"))
	if err != nil {
		return nil, err
	}
	return zstd.DecodeTo(nil, compressed)
}

func (c *checker) checkNothingWasOverwritten() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for location, checksum := range c.checksums {
		c.checkStored(location, checksum)
	}
}

// checkEventLocations checks the SBOM of each public event that NATS still has. An error means that NATS is not ready.
func (s *scenario) checkEventLocations() error {
	conn, err := s.ConnectNATS(natsd.Admin)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := testenv.Must(jetstream.New(conn))(s.t).Stream(s.t.Context(), "STOCKTAKE_EVENTS")
	if err != nil {
		return err
	}

	state := stream.CachedInfo().State
	for sequence := max(state.FirstSeq, 1); sequence <= state.LastSeq; sequence++ {
		message, err := stream.GetMsg(s.t.Context(), sequence)
		if err != nil {
			return err
		}
		var event harness.Event
		testenv.Check(s.t, json.Unmarshal(message.Data, &event))
		if event.Data.Location != "" {
			s.checker.mu.Lock()
			s.checker.checkStored(event.Data.Location, event.Data.Checksum)
			s.checker.mu.Unlock()
		}
	}
	return nil
}

// awaitAllSearched waits until the catalog has the SBOM of every running image.
func (s *scenario) awaitAllSearched() {
	images := 0
	for _, pods := range s.pods {
		images += len(pods)
	}
	plugin := harness.Plugin{
		filepath.Join(rig.Binaries, "kubectl-sbom"), "--kubeconfig", s.ControlPlane.Kubeconfig, "--catalog", s.catalog.Local,
	}
	plugin.AwaitFind(s.t, standin.PackageName+" --in-scope", catalogapi.Yes, has.Searched(images, images))
}
