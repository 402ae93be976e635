package chaos

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// awaitConvergence waits until every scan reports exactly the images that are running, and returns how long that took.
func (s *scenario) awaitConvergence() time.Duration {
	start := time.Now()
	testenv.Within(s.t, recoveryTimeout, func() error {
		s.restartExitedServices()
		var errs []error
		for _, scan := range s.scans {
			errs = append(errs, s.checkConverged(scan))
		}
		return errors.Join(errs...)
	})
	recovery := time.Since(start)

	testenv.Within(s.t, recoveryTimeout, s.checkEventLocations)
	return recovery
}

// checkConverged returns an error unless the scan's status and ImageScans match the running pods, and the last
// requested run has finished.
func (s *scenario) checkConverged(scan *kusari.NamespaceScan) error {
	scannable, absent := s.runningRefs(scan.Namespace)
	want := harness.State{
		Reason:  kusari.ReasonScanCompleted,
		Scanned: int32(len(scannable)),
		Failed:  int32(len(absent)),
	}
	if len(absent) > 0 {
		want.Reason = kusari.ReasonScanFailed
	}
	if err := s.Check(s.t, scan, want); err != nil {
		return err
	}

	if diff := diffRefs(scannable, refsInStatus(scan)); diff != "" {
		return fmt.Errorf("the status of %s does not match its pods (-running +listed):\n%s", scan.Name, diff)
	}
	if diff := diffRefs(slices.Concat(scannable, absent), s.refsWithResult(scan)); diff != "" {
		return fmt.Errorf("the ImageScans of %s do not match its pods (-running +with a result):\n%s", scan.Name, diff)
	}

	run := scan.Status.Run
	if run.FinishedAt == nil || run.RequestedAt != scan.Annotations[kusari.RequestedAtAnnotation] {
		return fmt.Errorf("%s has not finished the last requested run: %+v", scan.Name, run)
	}
	return nil
}

// runningRefs returns the first ref of each pod in a namespace, split by whether the image can be scanned.
func (s *scenario) runningRefs(namespace string) (scannable, absent []string) {
	for _, pod := range s.pods[namespace] {
		ref := firstRef(pod)
		if strings.Contains(ref, absentImage) {
			absent = append(absent, ref)
		} else {
			scannable = append(scannable, ref)
		}
	}
	return scannable, absent
}

// refsInStatus returns the first ref of each image in status.scannedImages.
func refsInStatus(scan *kusari.NamespaceScan) []string {
	var refs []string
	for _, image := range scan.Status.ScannedImages {
		if strings.HasSuffix(image.ImageRef, firstTagSuffix) {
			refs = append(refs, image.ImageRef)
		}
	}
	return refs
}

// refsWithResult returns the first ref of each ImageScan that is in scope and has an SBOM or a failure reason.
func (s *scenario) refsWithResult(scan *kusari.NamespaceScan) []string {
	var refs []string
	for _, imageScan := range s.ImageScans(s.t, scan) {
		inScope := imageScan.Spec.OutOfScopeSince == nil
		hasResult := imageScan.Status.SBOM != nil || imageScan.Status.Reason != ""
		if inScope && hasResult {
			refs = append(refs, imageScan.Spec.Refs[0])
		}
	}
	return refs
}

// diffRefs ignores order.
func diffRefs(want, got []string) string {
	return cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

// checkNoWritesWhenIdle checks that the services stop writing to the API server when they have nothing to do, and
// that no Job's Secret is left behind.
func (s *scenario) checkNoWritesWhenIdle() {
	// The absent image would be retried, so its pod is removed.
	s.removePod(absentNamespace, initialPods)
	// After a fresh run, no heartbeat is due during the measurement.
	for _, scan := range s.scans {
		s.Rescan(s.t, scan)
	}
	s.awaitConvergence()
	s.awaitAllSearched()

	testenv.Within(s.t, recoveryTimeout, func() error {
		before := testenv.Must(s.ControlPlane.Writes())(s.t)
		s.runFor(15*time.Second, 16*time.Second)
		after := testenv.Must(s.ControlPlane.Writes())(s.t)
		if writes := after[len(before):]; len(writes) > 0 {
			return fmt.Errorf("the services wrote to the API server while idle: %v", writes)
		}
		return nil
	})

	for _, scan := range s.scans {
		s.AwaitSecrets(s.t, scan, 0)
	}
}

// checkNoPasswordLeak searches the objects that Stocktake writes, the logs and NATS's files for the registry password.
func (s *scenario) checkNoPasswordLeak() {
	searched := testenv.Must(s.ControlPlane.Run(
		"kubectl", "get", "namespacescans,imagescans,jobs,events", "--all-namespaces", "--output", "json",
	))(s.t)
	if !bytes.Contains(searched, []byte(pullSecretName)) {
		s.t.Error("the objects do not contain the pull secret's name, so the search for its password proves nothing")
	}

	// Read errors are ignored, because NATS removes files during the walk.
	_ = filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		searched = append(searched, data...)
		return nil
	})

	basicAuth := base64.RawStdEncoding.EncodeToString([]byte(harness.User + ":" + password))
	for _, secret := range []string{password, basicAuth} {
		if bytes.Contains(searched, []byte(secret)) {
			s.t.Errorf("the password leaked: %s is in an object, or in a file under %s", secret, s.Dir)
		}
	}
}
