package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// checker checks the invariants that must hold at every moment. It simulates each Job, so it knows which SBOMs
// were written, and it compares every write to a NamespaceScan or an ImageScan with those SBOMs.
type checker struct {
	t *testing.T
	// pvcDir and catalogDir hold the files behind pvc:// and catalog:// locations.
	pvcDir, catalogDir string

	mu sync.Mutex
	// running is true for each ref that has a pod.
	running map[string]bool
	// firstInScope holds, for each ref, the write that first showed its ImageScan in scope.
	firstInScope map[string]observation
	// succeeded is true once a successful Job has started for a ref in a run.
	succeeded map[refInRun]bool
	// extraJobs has an entry for each repeated Job that a ref is allowed. The entry is the last run it applies to.
	extraJobs map[string][]int64
	// sboms says which image each stored SBOM describes.
	sboms map[locationInRun]imageID
	// checksums holds the checksum that was published for each location.
	checksums map[string]string
	// lastStatus holds each NamespaceScan's latest status as JSON, by name.
	lastStatus map[string]string

	jobsChecked   int
	writesChecked int
}

type observation struct {
	namespace       string
	resourceVersion uint64
}

type refInRun struct {
	ref string
	run int64
}

type locationInRun struct {
	location string
	run      int64
}

// anyRun is the run number under which an SBOM is found whichever run wrote it.
const anyRun = 0

type imageID struct {
	digest   string
	platform string
}

// startChecker runs a checker until the test ends.
func startChecker(t *testing.T, cluster *rig.Rig, catalog *rig.Catalog) *checker {
	c := &checker{
		t:            t,
		pvcDir:       t.TempDir(),
		catalogDir:   catalog.Data,
		checksums:    map[string]string{},
		running:      map[string]bool{},
		firstInScope: map[string]observation{},
		succeeded:    map[refInRun]bool{},
		extraJobs:    map[string][]int64{},
		sboms:        map[locationInRun]imageID{},
		lastStatus:   map[string]string{},
	}
	cluster.Node.Script("", c.simulateJob)

	var watches sync.WaitGroup
	t.Cleanup(watches.Wait)
	for _, list := range []client.ObjectList{&kusari.NamespaceScanList{}, &stocktake.ImageScanList{}} {
		// With the default timeout, the API server would close the watch during a long test.
		longTimeout := &client.ListOptions{Raw: &metav1.ListOptions{TimeoutSeconds: new(int64(1e6))}}
		events := testenv.Must(cluster.Watch(t.Context(), list, longTimeout))(t)
		watches.Go(func() { c.checkEvents(events) })
	}
	return c
}

func (c *checker) summary() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Sprintf("%d Jobs, %d writes and %d stored SBOMs were checked",
		c.jobsChecked, c.writesChecked, len(c.checksums))
}

func (c *checker) setRunning(ref string, running bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[ref] = running
}

func (c *checker) checkEvents(events watch.Interface) {
	for event := range events.ResultChan() {
		c.checkWrite(event)
	}
	if c.t.Context().Err() == nil {
		c.t.Error("the checker's watch ended before the test did")
	}
}

func (c *checker) checkWrite(event watch.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writesChecked++

	switch object := event.Object.(type) {
	case *stocktake.ImageScan:
		c.checkScope(object)
		c.checkSBOMExists(object)
	case *kusari.NamespaceScan:
		c.checkStatus(object)
	}
}

// checkScope checks that a running image does not leave the scope once it has entered it.
func (c *checker) checkScope(imageScan *stocktake.ImageScan) {
	ref := imageScan.Spec.Refs[0]
	inScope := imageScan.Spec.OutOfScopeSince == nil
	_, wasInScope := c.firstInScope[ref]

	if inScope && !wasInScope {
		c.firstInScope[ref] = observation{namespace: imageScan.Namespace, resourceVersion: resourceVersion(imageScan)}
	}

	leftScope := wasInScope && !inScope
	if leftScope && c.running[ref] && imageScan.Spec.Digest != "" {
		c.t.Errorf("%s was marked out of scope while it is running", ref)
	}
}

func (c *checker) checkSBOMExists(imageScan *stocktake.ImageScan) {
	sbom := imageScan.Status.SBOM
	if sbom == nil {
		return
	}

	c.checkStored(sbom.Location, sbom.Checksum)
	want := imageID{digest: standin.Digest(imageScan.Spec.Refs[0]), platform: sbom.Platform}
	if c.sboms[locationInRun{location: sbom.Location, run: sbom.Run}] != want {
		c.t.Errorf("the ImageScan %s reports an SBOM that no Job wrote: %+v", imageScan.Name, sbom)
	}
}

// checkStatus skips a status that has not changed. A write that only edits an annotation repeats the previous
// status, which may be out of date by then.
func (c *checker) checkStatus(scan *kusari.NamespaceScan) {
	status := string(testenv.Must(json.Marshal(scan.Status))(c.t))
	if status == c.lastStatus[scan.Name] {
		return
	}
	c.lastStatus[scan.Name] = status

	if scan.Status.Ready().Status != metav1.ConditionTrue {
		c.checkListedSBOMsExist(scan, anyRun)
		return
	}
	c.checkListedSBOMsExist(scan, scan.Status.Run.Number)
	c.checkRunningImagesAreListed(scan)
}

// checkListedSBOMsExist checks that the given run wrote every SBOM in status.scannedImages.
func (c *checker) checkListedSBOMsExist(scan *kusari.NamespaceScan, run int64) {
	for _, image := range scan.Status.ScannedImages {
		listed := imageID{digest: image.ResolvedSha, platform: image.Platform}
		written := c.sboms[locationInRun{location: image.SBOMLocation, run: run}]
		if written != listed || listed.digest != standin.Digest(image.ImageRef) {
			c.t.Errorf("%s lists an SBOM that no Job wrote in run %d: %+v", scan.Name, run, image)
		}
	}
}

// checkRunningImagesAreListed checks that status lists every running image that was in scope before it was written.
func (c *checker) checkRunningImagesAreListed(scan *kusari.NamespaceScan) {
	for ref, first := range c.firstInScope {
		wasInScope := first.namespace == scan.Namespace && first.resourceVersion < resourceVersion(scan)
		listed := slices.ContainsFunc(scan.Status.ScannedImages, func(image kusari.ScannedImage) bool {
			return image.ImageRef == ref
		})
		if c.running[ref] && wasInScope && !listed {
			c.t.Errorf("%s is Ready, but does not list the running image %s", scan.Name, ref)
		}
	}
}

// resourceVersion orders writes to objects of different kinds. That is valid here because one etcd stores them all.
func resourceVersion(object client.Object) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return version
}
