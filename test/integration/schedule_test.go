package integration

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/schedule"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestAnEditedScheduleIsHonouredAtOnceWithOneCatchUp(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	jitter := schedule.Jitter(string(scan.UID))

	// In place of waiting five hours.
	earlier := metav1.NewTime(scan.Status.LastScanCompletedAt.Add(-5 * time.Hour))
	scan.Status.LastScanCompletedAt, scan.Status.Run.FinishedAt = &earlier, &earlier
	testenv.Check(t, cluster.Status().Update(t.Context(), scan))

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
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanCompleted, Run: 1, Message: "Suspended: nothing new starts until spec.suspend is false. 1 of 2"})
	if scan.Status.NextScheduledScanAt != nil {
		t.Errorf("a run is scheduled: %+v", scan.Status)
	}
	cluster.Edit(t, scan, func() { scan.Spec.Suspend = false })
	cluster.Await(t, scan, harness.Completed(2, 2))
	cluster.ExpectCreated(t, scan, 3)
}

func TestIfChangedRescansOnlyForANewOutput(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	scan.Spec.RescanPolicy, scan.Spec.Schedule = kusari.RescanIfChanged, kusari.Schedule{Cron: "0 2 * * MON-SUN", TimeZone: "Asia/Tokyo"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.Rescan(t, scan)
	cluster.Await(t, scan, harness.Completed(2, 1))
	if cluster.ExpectCreated(t, scan, 1); scan.Status.NextScheduledScanAt.UTC().Hour() != 17 || scan.Status.Run.Cause != kusari.CauseRequested {
		t.Errorf("got %+v", scan.Status)
	}
	cluster.Edit(t, scan, func() { scan.Spec.Output.PVC.PathPrefix = "elsewhere" })
	cluster.Await(t, scan, harness.Completed(3, 1))
	cluster.ExpectCreated(t, scan, 2)
}
