package integration

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// backdate simulates the passing of time by moving the end of the scan's last run into the past.
func (c testCluster) backdate(t *testing.T, scan *kusari.NamespaceScan, by time.Duration) {
	t.Helper()
	testenv.Eventually(t, func() error {
		testenv.Check(t, c.Get(t.Context(), client.ObjectKeyFromObject(scan), scan))
		earlier := metav1.NewTime(scan.Status.LastScanCompletedAt.Add(-by))
		scan.Status.LastScanCompletedAt = &earlier
		scan.Status.Run.FinishedAt = &earlier
		return c.Status().Update(t.Context(), scan)
	})
}

func TestAnEditedScheduleAppliesAtOnceWithOneCatchUpRun(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	jitter := schedule.Jitter(string(scan.UID))
	cluster.backdate(t, scan, 5*time.Hour)

	cluster.Edit(t, scan, func() { scan.Spec.Schedule = kusari.Schedule{Cron: "0 0 29 2 *"} })
	cluster.Await(t, scan, harness.Completed(1, 1))
	next := scan.Status.NextScheduledScanAt.Add(-jitter).UTC()
	expectEqual(t, "the next run, without jitter", "Feb 29 00:00:00", next.Format("Jan 2 15:04:05"))

	// Five runs of this schedule have been missed.
	cluster.Edit(t, scan, func() { scan.Spec.Schedule = kusari.Schedule{Interval: "1h"} })
	cluster.Await(t, scan, harness.Completed(2, 1))
	untilNext := scan.Status.NextScheduledScanAt.Sub(scan.Status.LastScanCompletedAt.Time)
	expectEqual(t, "the run's cause", kusari.CauseSchedule, scan.Status.Run.Cause)
	expectEqual(t, "the time until the next run", time.Hour+jitter, untilNext)
	cluster.ExpectCreated(t, scan, 2)
}

func TestASuspendedScanStartsNothingAndReportsIt(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/first:1")
	scan.Spec.Suspend = true
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonNotYetReconciled, "spec.suspend")
	cluster.Edit(t, scan, func() { scan.Spec.Suspend = false })
	cluster.Await(t, scan, harness.Completed(1, 1))

	// Neither a new format, a run request nor a new image starts a Job.
	cluster.Edit(t, scan, func() {
		scan.Spec.Suspend = true
		scan.Spec.ScanFormat = kusari.FormatSPDX3
	})
	cluster.Rescan(t, scan)
	cluster.runImages(t, namespace, "reg.test/second:1")
	cluster.AwaitMessage(t, scan, kusari.ReasonScanning, "Suspended", "spec.suspend", "1 of 2")
	expectEqual(t, "the run", 1, scan.Status.Run.Number)
	if scan.Status.NextScheduledScanAt != nil {
		t.Errorf("a run is scheduled: %+v", scan.Status)
	}

	cluster.Edit(t, scan, func() { scan.Spec.Suspend = false })
	cluster.Await(t, scan, harness.Completed(2, 2))
	cluster.ExpectCreated(t, scan, 3)
}

func TestIfChangedRescansOnlyForANewScannerOrOutputOrOnRequest(t *testing.T) {
	t.Parallel()
	cluster := installedCluster(t)
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	scan.Spec.RescanPolicy = kusari.RescanIfChanged
	scan.Spec.Schedule = kusari.Schedule{Cron: "0 2 * * MON-SUN", TimeZone: "Asia/Tokyo"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))

	nextDay := func() { cluster.backdate(t, scan, 25*time.Hour) }
	upgradeScanner := func() {
		testenv.Check(t, cluster.Upgrade("--set", "image.tag=next"))
		nextDay()
	}
	moveOutput := func() { cluster.Edit(t, scan, func() { scan.Spec.Output.PVC.PathPrefix = "elsewhere" }) }
	steps := []struct {
		startRun  func()
		totalJobs int
	}{
		{startRun: nextDay, totalJobs: 1},
		{startRun: upgradeScanner, totalJobs: 2},
		{startRun: nextDay, totalJobs: 2},
		{startRun: func() { cluster.Rescan(t, scan) }, totalJobs: 3},
		{startRun: moveOutput, totalJobs: 4},
	}
	for i, step := range steps {
		step.startRun()
		cluster.Await(t, scan, harness.Completed(int64(i+2), 1))
		cluster.ExpectCreated(t, scan, step.totalJobs)
		expectEqual(t, "the UTC hour of 02:00 in Tokyo", 17, scan.Status.NextScheduledScanAt.UTC().Hour())
	}
}
