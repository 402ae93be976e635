package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func TestIdleWorkloadsAreSearchedOrReportedAsGaps(t *testing.T) {
	t.Parallel()
	cluster := newCatalogCluster(t, sbomsByRef{
		"reg.test/app:1":   cycloneDX("old@1"),
		"reg.test/ran:1":   cycloneDX("log@1"),
		"reg.test/never:1": cycloneDX("new@1"),
	})
	plugin := cluster.plugin
	namespace, scan := cluster.scanImages(t, "reg.test/app:1")
	idleResult := func(workload, image string) has.FindMatcher {
		return has.Results(has.Row{Image: image, ByTag: true, Workload: workload, Container: "main", Running: new(false)})
	}

	// A Deployment with no replicas is searched through the SBOM of an earlier pod with the same tag.
	pod := cluster.runWorkload(t, namespace, "earlier", "reg.test/ran:1")
	plugin.AwaitFind(t, "log", catalogapi.Yes)
	cluster.Add(t, newDeployment(namespace, "zero", "reg.test/ran:1", 0))
	cluster.Remove(t, pod)
	plugin.AwaitFind(t, "log", catalogapi.Yes, idleResult("Deployment/zero", "reg.test/ran:1"))
	plugin.Await(t, "find log", harness.ExitOK, "reg.test/ran:1 (by tag,", "Deployment/zero main no")
	cluster.awaitVerdict(t, "new", namespace, catalogapi.No, has.Note("ScannedByTag", "reg.test/ran:1"))

	// A CronJob that has never run is a gap, until the scan includes its kind.
	nightly := &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "nightly"},
		Spec:       batchv1.CronJobSpec{Schedule: "@daily"},
	}
	nightly.Spec.JobTemplate.Spec.Template = newPodTemplate("reg.test/never:1")
	nightly.Spec.JobTemplate.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	cluster.Add(t, nightly)
	cluster.awaitVerdict(t, "new", namespace, catalogapi.NotCertain,
		has.Missing("WorkloadNotScanned", "CronJob/nightly", namespace, "reg.test/never:1"))
	plugin.AwaitFind(t, "new --in-scope", catalogapi.NotCertain)
	cluster.ExpectCreated(t, scan, 2)
	cluster.Edit(t, scan, func() { scan.Spec.Target.Kinds = []string{"Pod", "CronJob"} })
	plugin.AwaitFind(t, "new -n "+namespace, catalogapi.Yes,
		idleResult("CronJob/nightly", "reg.test/never:1"), has.NothingMissing())

	// A scan of another namespace shares the informers, but does not list these workloads.
	otherNamespace, otherScan := cluster.scanImages(t, "reg.test/app:1")
	plugin.AwaitFind(t, "new -n "+otherNamespace, catalogapi.No)
	var workloadSlices stocktake.WorkloadSliceList
	testenv.Check(t, cluster.List(t.Context(), &workloadSlices, client.InNamespace(otherScan.Namespace)))
	expectEqual(t, "WorkloadSlices of the other scan", 0, len(workloadSlices.Items))

	// A kind that the watcher may not read could hide any number of idle workloads. An open watch keeps its access.
	cluster.revoke(t, "watcher", "statefulsets")
	testenv.Check(t, cluster.Services["watcher"].Stop())
	testenv.Check(t, cluster.Services["watcher"].Start())
	plugin.AwaitFind(t, "new -n "+otherNamespace, catalogapi.NotCertain,
		has.ScanProblem(kusari.WarningKindNotReadable, "statefulsets.apps"))
}

func TestEveryWorkloadOfAnImageIsListed(t *testing.T) {
	t.Parallel()
	// An ImageScan lists this many workloads. The rest go into WorkloadSlices.
	const inlineWorkloads = 500
	const sidecar = "reg.test/sidecar:1"
	cluster := newCatalogCluster(t, sbomsByRef{
		sidecar:           cycloneDX("log@1"),
		"reg.test/data:1": cycloneDX("mounted@1"),
		"reg.test/app:1":  cycloneDX("old@1"),
	})
	plugin := cluster.plugin

	// Workloads are sorted by namespace, so the one in overflowNamespace does not fit in the ImageScan.
	sorted := slices.Sorted(slices.Values([]string{cluster.Namespace(t), cluster.Namespace(t)}))
	scanNamespace := sorted[0]
	overflowNamespace := sorted[1]
	for i := range inlineWorkloads {
		pod := harness.NewPod(scanNamespace, sidecar)
		pod.Name = fmt.Sprint("p", i)
		testenv.Check(t, cluster.Create(t.Context(), pod))
		testenv.Check(t, standin.Run(t.Context(), cluster, pod))
	}
	cluster.runWorkload(t, overflowNamespace, "zebra", sidecar)

	volumeNamespace := cluster.Namespace(t)
	volumePod := harness.NewPod(volumeNamespace, "reg.test/app:1")
	volumePod.Name = "mounts"
	volumePod.Spec.Volumes = []corev1.Volume{{
		Name:         "models",
		VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: "reg.test/data:1"}},
	}}
	cluster.runPod(t, volumePod)

	scan := harness.NewScan(scanNamespace)
	scan.Spec.Target.Namespaces = []string{scanNamespace, overflowNamespace, volumeNamespace}
	cluster.Add(t, scan)

	zebra := has.Row{Namespace: overflowNamespace, Workload: "StatefulSet/zebra", Container: "c0", Running: new(true)}
	rowPerWorkload := has.Find("a row for each workload", func(output harness.FindOutput) bool {
		return len(output.Results) == inlineWorkloads+1
	})
	plugin.AwaitFind(t, "log", catalogapi.Yes,
		has.Result(zebra), has.Result(has.Row{Workload: "Pod/p499"}), rowPerWorkload)
	plugin.AwaitFind(t, "log -n "+overflowNamespace, catalogapi.Yes, has.Results(zebra))
	plugin.AwaitFind(t, "log -n "+volumeNamespace, catalogapi.No)
	cluster.awaitSBOM(t, "sts/zebra -n "+overflowNamespace, sidecar)
	plugin.AwaitFind(t, "mounted", catalogapi.Yes, has.Result(has.Row{
		Image:     "reg.test/data:1",
		ByTag:     true,
		Workload:  "Pod/mounts",
		Container: "volume/models",
		Running:   new(true),
	}))

	cluster.checkEventsByNamespace(t, scan, overflowNamespace, volumePod)
	cluster.checkWorkloadsOfTwoScansAreMerged(t, scan, sidecar)
}

// checkEventsByNamespace checks that `events -n` shows the events of that namespace's images, although their scan
// is in another namespace. It deletes appPod.
func (c catalogCluster) checkEventsByNamespace(
	t *testing.T, scan *kusari.NamespaceScan, sidecarNamespace string, appPod *corev1.Pod,
) {
	const sidecar, app = "reg.test/sidecar:1", "reg.test/app:1"
	natsURL := strings.Replace(c.NATS.URL(), "://", "://"+natsd.Admin+":"+natsd.Admin+"@", 1)
	inNamespace := "--nats-ca " + c.Dir + "/ca.crt --nats-url " + natsURL + " -n "
	scanStarted := has.Event(has.EventFields{Type: messages.ScanStarted})
	aboutApp := has.Event(has.EventFields{Ref: app})

	c.plugin.AwaitEvents(t, inNamespace+sidecarNamespace,
		has.Event(has.EventFields{Type: messages.ImageScanned, Scan: scanID(scan), Run: 1, Ref: sidecar}),
		has.No(aboutApp),
		has.No(scanStarted),
	)
	// This is the check of the events table.
	c.plugin.Await(t, "events "+inNamespace+sidecarNamespace, harness.ExitOK,
		"image.scanned "+scanID(scan)+" run 1 "+sidecar)

	c.Remove(t, appPod)
	c.plugin.AwaitEvents(t, inNamespace+appPod.Namespace,
		has.Event(has.EventFields{Type: messages.ImageLeft, Scan: scanID(scan), Run: 1, Ref: app}),
		has.No(has.Event(has.EventFields{Ref: sidecar})),
	)
	c.plugin.AwaitEvents(t, inNamespace+scan.Namespace, scanStarted, aboutApp)
}

// checkWorkloadsOfTwoScansAreMerged adds a scan of the same image whose SBOM the catalog cannot read. The first scan's
// SBOM must then serve the workloads of both.
func (c catalogCluster) checkWorkloadsOfTwoScansAreMerged(t *testing.T, first *kusari.NamespaceScan, image string) {
	namespace, second := c.newScan(t)
	second.Spec.Output.PVC.ClaimName = "unmounted"
	c.runWorkload(t, namespace, "tenant", image)
	c.Add(t, second)
	c.plugin.AwaitFind(t, "log -n "+namespace, catalogapi.Yes, has.Results(has.Row{Workload: "StatefulSet/tenant"}))

	page := c.fetch(t, "/image?tab=workloads&filter=StatefulSet&name="+c.imageID(t, first, image))
	if !strings.Contains(page, namespace+"/StatefulSet/tenant") || !strings.Contains(page, "StatefulSet/zebra") {
		t.Errorf("the image's page does not list the workloads of both scans: %.1500s", page)
	}
}
