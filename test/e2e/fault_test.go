package e2e

import (
	"errors"
	"flag"
	"math/rand/v2"
	"reflect"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// maxJobs is jobs.maxConcurrent in values.yaml.
const maxJobs = 2

var seed = flag.Uint64("seed", 1, "the seed that decides the order of the faults")

// killPods deletes a component's pods with no grace period.
func killPods(t *testing.T, component string) {
	t.Helper()
	pods := cluster.ComponentPods(t, harness.ReleaseNamespace, component)
	if len(pods) == 0 {
		t.Fatalf("the %s has no pod", component)
	}
	for i := range pods {
		cluster.Remove(t, &pods[i])
	}
}

// This test is serial because it kills the services and upgrades the release.
func TestARunSurvivesEachFault(t *testing.T) {
	const images = 2
	namespace := cluster.Namespace(t)
	runImages(t, namespace, pushImage(t, namespace, "a", "1"), pushImage(t, namespace, "b", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	faults := []string{"watcher", "scheduler", "dispatcher", "aggregator", "nats", "Job", "ImageScan", "upgrade"}
	rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(faults), reflect.Swapper(faults))
	t.Logf("with -seed %d the faults are %v", *seed, faults)

	// Each fault gets its own run.
	earlierJobs := 0
	for i, fault := range faults {
		if i > 0 {
			cluster.Rescan(t, scan)
		}
		testenv.Eventually(t, func() error {
			if len(cluster.Jobs.Created(scan.UID)) <= earlierJobs || len(cluster.ImageScans(t, scan)) == 0 {
				return errors.New("the run has no Job")
			}
			return nil
		})
		completed := harness.Completed(int64(i+1), images)
		if cluster.Check(t, scan, completed) == nil {
			t.Fatalf("the run ended before the fault %s", fault)
		}

		wantJobs := earlierJobs + images
		switch fault {
		case "Job":
			firstJob := cluster.Jobs.Created(scan.UID)[earlierJobs]
			cluster.Remove(t, &batchv1.Job{ObjectMeta: objectMeta(harness.ReleaseNamespace, firstJob)})
			wantJobs++
		case "ImageScan":
			cluster.Remove(t, &cluster.ImageScans(t, scan)[0])
		case "upgrade":
			upgradeRelease(t, "podAnnotations.upgraded="+namespace) // A new annotation replaces every pod.
		default:
			killPods(t, fault)
		}

		cluster.Await(t, scan, completed)
		cluster.ExpectCreated(t, scan, wantJobs)
		expectSBOMsOnPVC(t, scan, packageOf)
		earlierJobs = wantJobs
	}
}

// This test is serial because its stuck Jobs take every slot.
func TestFinishedAndStuckJobsDoNotBlockOtherScans(t *testing.T) {
	namespace := cluster.Namespace(t)
	runImages(t, namespace, pushImage(t, namespace, "app", "1"))
	newScan := func(name string, job *kusari.JobSettings) *kusari.NamespaceScan {
		scan := harness.NewScan(namespace)
		scan.Name = name
		scan.Spec.Job = job
		return scan
	}

	// These two scans each keep a finished Job.
	complete := newScan("complete", nil)
	failed := newScan("failed", &kusari.JobSettings{ScannerArgs: []string{"--wrong"}})
	cluster.Add(t, complete, failed)
	cluster.Await(t, complete, harness.Completed(1, 1))
	cluster.AwaitMessage(t, failed, kusari.ReasonScanFailed, "unknown flag: --wrong")
	cluster.Edit(t, failed, func() { failed.Spec.Suspend = true })

	// These two each have a Job whose pod never starts.
	priorityClass := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	cluster.Add(t, priorityClass, newZeroPodQuota(priorityClass.Name))
	overQuota := newScan("over-quota", &kusari.JobSettings{PriorityClassName: priorityClass.Name})
	noPVC := newScan("no-pvc", nil)
	noPVC.Spec.Output.PVC.ClaimName = "absent"
	cluster.Add(t, overQuota, noPVC)
	cluster.AwaitJobs(t, overQuota, 1)
	cluster.AwaitJobs(t, noPVC, 1)

	peakJobs := cluster.Jobs.WatchPeak()
	next := newScan("next", nil)
	cluster.Add(t, next)
	for scan, cause := range map[*kusari.NamespaceScan]string{
		overQuota: "exceeded quota",
		noPVC:     `persistentvolumeclaim "absent" not found`,
	} {
		cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, cause)
		cluster.AwaitEvent(t, scan, string(stocktake.ReasonPodNotStarted), cause)
	}
	cluster.Await(t, next, harness.Completed(1, 1))
	if peakJobs() > maxJobs {
		t.Errorf("%d Jobs were active at once, over the limit of %d", peakJobs(), maxJobs)
	}
	if len(cluster.JobsOf(t, complete)) == 0 || len(cluster.JobsOf(t, failed)) == 0 {
		t.Error("the finished Jobs were not kept")
	}
}

// newZeroPodQuota returns a quota that rejects every pod of a PriorityClass in the release namespace.
func newZeroPodQuota(priorityClass string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{
		ObjectMeta: objectMeta(harness.ReleaseNamespace, priorityClass),
		Spec: corev1.ResourceQuotaSpec{
			Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")},
			ScopeSelector: &corev1.ScopeSelector{
				MatchExpressions: []corev1.ScopedResourceSelectorRequirement{{
					ScopeName: corev1.ResourceQuotaScopePriorityClass,
					Operator:  corev1.ScopeSelectorOpIn,
					Values:    []string{priorityClass},
				}},
			},
		},
	}
}
