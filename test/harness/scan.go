package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// NewScan returns a daily scan of a namespace. The scan lives in that namespace and is named after it, and it
// writes to a directory of the same name on the PVC "sboms".
func NewScan(namespace string) *kusari.NamespaceScan {
	return &kusari.NamespaceScan{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: namespace},
		Spec: kusari.NamespaceScanSpec{
			Target:     kusari.Target{Namespaces: []string{namespace}},
			Schedule:   kusari.Schedule{Interval: "24h"},
			ScanFormat: kusari.FormatCycloneDX,
			Output:     PVCOutput("sboms", namespace),
		},
	}
}

// PVCOutput returns an output that writes below a path prefix on a PVC.
func PVCOutput(pvc, pathPrefix string) kusari.Output {
	return kusari.Output{Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: pvc, PathPrefix: pathPrefix}}
}

// State describes the status that a test expects of a scan. Zero fields match anything.
type State struct {
	// Reason is the reason of the Ready condition.
	Reason          string
	Run             int64
	Scanned, Failed int32
	// Message is a substring of the Ready condition's message.
	Message string
}

// Completed returns the state of a run that has scanned all of its count images.
func Completed(run int64, count int32) State {
	return State{Reason: kusari.ReasonScanCompleted, Run: run, Scanned: count}
}

// Check refreshes scan from the cluster. It returns an error unless the status is up to date and matches want.
func (c *Cluster) Check(t testing.TB, scan *kusari.NamespaceScan, want State) error {
	var fresh kusari.NamespaceScan
	if err := c.Get(t.Context(), client.ObjectKeyFromObject(scan), &fresh); err != nil {
		return err
	}
	*scan = fresh

	ready := scan.Status.Ready()
	run := ptr.Deref(scan.Status.Run, kusari.Run{})
	counts := ptr.Deref(scan.Status.Images, kusari.ImageCounts{})
	matches := ready.ObservedGeneration == scan.Generation &&
		ZeroOrEqual(want.Reason, ready.Reason) &&
		ZeroOrEqual(want.Run, run.Number) &&
		ZeroOrEqual(want.Scanned, counts.Scanned) &&
		ZeroOrEqual(want.Failed, counts.Failed) &&
		strings.Contains(ready.Message, want.Message)
	if !matches {
		return fmt.Errorf("%s is %s (%s) in run %d with %+v; want %+v",
			scan.Name, ready.Reason, ready.Message, run.Number, counts, want)
	}
	return nil
}

// ZeroOrEqual compares one field of an expectation, in which the zero value matches anything.
func ZeroOrEqual[T comparable](want, got T) bool {
	var zero T
	return want == zero || want == got
}

// Await waits until Check returns nil. Afterwards scan holds the version that matched.
func (c *Cluster) Await(t testing.TB, scan *kusari.NamespaceScan, want State) {
	t.Helper()
	testenv.Eventually(t, func() error { return c.Check(t, scan, want) })
}

// AwaitMessage waits until the scan's Ready condition has the reason, and a message that contains every part.
func (c *Cluster) AwaitMessage(t testing.TB, scan *kusari.NamespaceScan, reason string, parts ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := c.Check(t, scan, State{Reason: reason}); err != nil {
			return err
		}
		message := scan.Status.Ready().Message
		for _, part := range parts {
			if !strings.Contains(message, part) {
				return fmt.Errorf("%s has the message %q, which lacks %q", scan.Name, message, part)
			}
		}
		return nil
	})
}

// Rescan requests a new run by setting the scan's annotation.
func (c *Cluster) Rescan(t testing.TB, scan *kusari.NamespaceScan) {
	t.Helper()
	c.Edit(t, scan, func() {
		metav1.SetMetaDataAnnotation(&scan.ObjectMeta, kusari.RequestedAtAnnotation, rand.String(8))
	})
}

// ImageScans returns the scan's ImageScans.
func (c *Cluster) ImageScans(t testing.TB, scan *kusari.NamespaceScan) []stocktake.ImageScan {
	t.Helper()
	var list stocktake.ImageScanList
	testenv.Check(t, c.List(t.Context(), &list, client.InNamespace(scan.Namespace), ownedBy(scan)))
	return list.Items
}

// AwaitImageScan waits for an ImageScan that has the ref and the phase.
func (c *Cluster) AwaitImageScan(
	t testing.TB, scan *kusari.NamespaceScan, ref string, phase stocktake.Phase,
) (found stocktake.ImageScan) {
	t.Helper()
	testenv.Eventually(t, func() error {
		err := errors.New("no ImageScan has " + ref)
		for _, imageScan := range c.ImageScans(t, scan) {
			if !slices.Contains(imageScan.Spec.Refs, ref) {
				continue
			}
			if imageScan.Status.Phase == phase {
				found = imageScan
				return nil
			}
			err = fmt.Errorf("%s is %+v, want %s", ref, imageScan.Status, phase)
		}
		return err
	})
	return found
}

// AwaitImageScanCount waits until the scan has exactly count ImageScans.
func (c *Cluster) AwaitImageScanCount(t testing.TB, scan *kusari.NamespaceScan, count int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := len(c.ImageScans(t, scan)); got != count {
			return fmt.Errorf("%s has %d ImageScans, want %d", scan.Name, got, count)
		}
		return nil
	})
}

// JobsOf returns the scan's Jobs that exist now.
func (c *Cluster) JobsOf(t testing.TB, scan *kusari.NamespaceScan) []batchv1.Job {
	t.Helper()
	var list batchv1.JobList
	testenv.Check(t, c.List(t.Context(), &list, ownedBy(scan)))
	return list.Items
}

// AwaitJobs waits until the scan has exactly count Jobs.
func (c *Cluster) AwaitJobs(t testing.TB, scan *kusari.NamespaceScan, count int) (jobs []batchv1.Job) {
	t.Helper()
	testenv.Eventually(t, func() error {
		jobs = c.JobsOf(t, scan)
		if len(jobs) != count {
			return fmt.Errorf("%s has %d Jobs, want %d", scan.Name, len(jobs), count)
		}
		return nil
	})
	return jobs
}

// ExpectCreated checks how many Jobs were ever created for the scan, including deleted ones.
func (c *Cluster) ExpectCreated(t testing.TB, scan *kusari.NamespaceScan, count int) {
	t.Helper()
	if created := c.Jobs.Created(scan.UID); len(created) != count {
		t.Errorf("%s has had %d Jobs, want %d: %v", scan.Name, len(created), count, created)
	}
}

func ownedBy(scan *kusari.NamespaceScan) client.ListOption {
	return client.MatchingLabels{stocktake.ScanUIDLabel: string(scan.UID)}
}
