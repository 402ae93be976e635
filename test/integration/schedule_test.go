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
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// backdate stands in for the time that passes after a run.
func backdate(t *testing.T, in *rig.Rig, scan *kusari.NamespaceScan, by time.Duration) {
	testenv.Eventually(t, func() error {
		testenv.Check(t, in.Get(t.Context(), client.ObjectKeyFromObject(scan), scan))
		earlier := metav1.NewTime(scan.Status.LastScanCompletedAt.Add(-by))
		scan.Status.LastScanCompletedAt, scan.Status.Run.FinishedAt = &earlier, &earlier
		return in.Status().Update(t.Context(), scan)
	})
}

func TestAnEditedScheduleIsHonouredAtOnceWithOneCatchUp(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	jitter := schedule.Jitter(string(scan.UID))

	backdate(t, cluster, scan, 5*time.Hour)

	cluster.Edit(t, scan, func() { scan.Spec.Schedule = kusari.Schedule{Cron: "0 0 29 2 *"} })
	cluster.Await(t, scan, harness.Completed(1, 1))
	if next := scan.Status.NextScheduledScanAt.Add(-jitter).UTC(); next.Format("Jan 2 15:04:05") != "Feb 29 00:00:00" {
		t.Errorf("without jitter, the next scan is at %s", next)
	}

	cluster.Edit(t, scan, func() { scan.Spec.Schedule = kusari.Schedule{Interval: "1h"} })
	cluster.Await(t, scan, harness.Completed(2, 1))
	if status := scan.Status; status.Run.Cause != kusari.CauseSchedule || status.NextScheduledScanAt.Sub(status.LastScanCompletedAt.Time) != time.Hour+jitter {
		t.Errorf("got %+v", status)
	}
	cluster.ExpectCreated(t, scan, 2)
}

func TestASuspendedScanStartsNothingAndSaysSo(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/first:1")
	scan.Spec.Suspend = true
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNotYetReconciled, Message: "Suspended"})
	cluster.Edit(t, scan, func() { scan.Spec.Suspend = false })
	cluster.Await(t, scan, harness.Completed(1, 1))

	cluster.Edit(t, scan, func() { scan.Spec.Suspend, scan.Spec.ScanFormat = true, kusari.FormatSPDX3 })
	cluster.Rescan(t, scan)
	run(t, namespace, "reg.test/second:1")
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Run: 1, Message: "Suspended: nothing new starts until spec.suspend is false. 1 of 2"})
	if scan.Status.NextScheduledScanAt != nil {
		t.Errorf("a run is scheduled: %+v", scan.Status)
	}
	cluster.Edit(t, scan, func() { scan.Spec.Suspend = false })
	cluster.Await(t, scan, harness.Completed(2, 2))
	cluster.ExpectCreated(t, scan, 3)
}

func TestIfChangedRescansOnlyForANewScannerOrOutputOrOnRequest(t *testing.T) {
	t.Parallel()
	own := rig.For(t)
	testenv.Check(t, own.Install(harness.ReleaseNamespace))
	scan := harness.NewScan(own.Namespace(t))
	runIn(t, own, scan.Namespace, "reg.test/app:1")
	scan.Spec.RescanPolicy, scan.Spec.Schedule = kusari.RescanIfChanged, kusari.Schedule{Cron: "0 2 * * MON-SUN", TimeZone: "Asia/Tokyo"}
	own.Add(t, scan)
	own.Await(t, scan, harness.Completed(1, 1))
	nextDay := func() { backdate(t, own, scan, 25*time.Hour) }
	for i, step := range []struct {
		act  func()
		jobs int
	}{
		{nextDay, 1},
		{func() { testenv.Check(t, own.Upgrade("--set", "image.tag=next")); nextDay() }, 2},
		{nextDay, 2},
		{func() { own.Rescan(t, scan) }, 3},
		{func() { own.Edit(t, scan, func() { scan.Spec.Output.PVC.PathPrefix = "elsewhere" }) }, 4},
	} {
		step.act()
		own.Await(t, scan, harness.Completed(int64(i+2), 1))
		if own.ExpectCreated(t, scan, step.jobs); scan.Status.NextScheduledScanAt.UTC().Hour() != 17 {
			t.Errorf("got %+v", scan.Status)
		}
	}
}
