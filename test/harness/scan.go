package harness

import (
	"cmp"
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

// NewScan returns a daily scan of its own namespace, into a directory of that name on the claim "sboms".
func NewScan(namespace string) *kusari.NamespaceScan {
	return &kusari.NamespaceScan{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: namespace},
		Spec: kusari.NamespaceScanSpec{
			Target:     kusari.Target{Namespaces: []string{namespace}},
			Schedule:   kusari.Schedule{Interval: "24h"},
			ScanFormat: kusari.FormatCycloneDX,
			Output:     kusari.Output{Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "sboms", PathPrefix: namespace}},
		},
	}
}

// State is what a test waits for. Zero fields match anything.
type State struct {
	Reason          string
	Run             int64
	Scanned, Failed int32
	// Message is a part of the Ready condition's.
	Message string
}

// Completed is the state of a run in which every one of count images has been scanned.
func Completed(run int64, count int32) State {
	return State{Reason: kusari.ReasonScanCompleted, Run: run, Scanned: count}
}

// Check reads the scan into scan, and says how it differs from the state.
func (c *Cluster) Check(t testing.TB, scan *kusari.NamespaceScan, want State) error {
	var fresh kusari.NamespaceScan
	if err := c.Get(t.Context(), client.ObjectKeyFromObject(scan), &fresh); err != nil {
		return err
	}
	*scan = fresh
	ready, run, counts := scan.Status.Ready(), ptr.Deref(scan.Status.Run, kusari.Run{}), ptr.Deref(scan.Status.Images, kusari.ImageCounts{})
	if ready.ObservedGeneration != scan.Generation || cmp.Or(want.Reason, ready.Reason) != ready.Reason || !strings.Contains(ready.Message, want.Message) ||
		cmp.Or(want.Run, run.Number) != run.Number || cmp.Or(want.Scanned, counts.Scanned) != counts.Scanned || cmp.Or(want.Failed, counts.Failed) != counts.Failed {
		return fmt.Errorf("%s is %s (%s) in run %d with %+v; want %+v", scan.Name, ready.Reason, ready.Message, run.Number, counts, want)
	}
	return nil
}

// Await waits for a state of the scan's current generation, and leaves the scan as it then is.
func (c *Cluster) Await(t testing.TB, scan *kusari.NamespaceScan, want State) {
	t.Helper()
	testenv.Eventually(t, func() error { return c.Check(t, scan, want) })
}

// Rescan asks for a new run.
func (c *Cluster) Rescan(t testing.TB, scan *kusari.NamespaceScan) {
	t.Helper()
	c.Edit(t, scan, func() { metav1.SetMetaDataAnnotation(&scan.ObjectMeta, kusari.RequestedAtAnnotation, rand.String(8)) })
}

// ImageScans returns the scan's ImageScans.
func (c *Cluster) ImageScans(t testing.TB, scan *kusari.NamespaceScan) []stocktake.ImageScan {
	t.Helper()
	var list stocktake.ImageScanList
	testenv.Check(t, c.List(t.Context(), &list, client.InNamespace(scan.Namespace), of(scan)))
	return list.Items
}

// AwaitImageScan waits for an ImageScan that has the ref and the phase.
func (c *Cluster) AwaitImageScan(t testing.TB, scan *kusari.NamespaceScan, ref string, phase stocktake.Phase) (found stocktake.ImageScan) {
	t.Helper()
	testenv.Eventually(t, func() error {
		err := errors.New("no ImageScan has " + ref)
		for _, found = range c.ImageScans(t, scan) {
			if !slices.Contains(found.Spec.Refs, ref) {
				continue
			} else if found.Status.Phase == phase {
				return nil
			}
			err = fmt.Errorf("%s is %+v, want %s", ref, found.Status, phase)
		}
		return err
	})
	return found
}

// JobsOf returns the scan's Jobs that exist now.
func (c *Cluster) JobsOf(t testing.TB, scan *kusari.NamespaceScan) []batchv1.Job {
	t.Helper()
	var list batchv1.JobList
	testenv.Check(t, c.List(t.Context(), &list, of(scan)))
	return list.Items
}

// AwaitJobs waits until the scan has exactly count Jobs.
func (c *Cluster) AwaitJobs(t testing.TB, scan *kusari.NamespaceScan, count int) (jobs []batchv1.Job) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if jobs = c.JobsOf(t, scan); len(jobs) != count {
			return fmt.Errorf("%s has %d Jobs, want %d", scan.Name, len(jobs), count)
		}
		return nil
	})
	return jobs
}

// ExpectCreated checks how many Jobs the scan has ever had.
func (c *Cluster) ExpectCreated(t testing.TB, scan *kusari.NamespaceScan, count int) {
	t.Helper()
	if created := c.Jobs.Created(scan.UID); len(created) != count {
		t.Errorf("%s has had %d Jobs, want %d: %v", scan.Name, len(created), count, created)
	}
}

func of(scan *kusari.NamespaceScan) client.ListOption {
	return client.MatchingLabels{stocktake.ScanUIDLabel: string(scan.UID)}
}
