package bench

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

const (
	imagesPerScan = 25
	podsPerImage  = 4
	// jobHistoryLimit is how many finished Jobs a scan keeps by default.
	jobHistoryLimit = 20
	pullSecretName  = "login"
)

// BenchmarkScale fails if a figure exceeds one of these targets.
const (
	maxPeakMB             = 150
	maxWritesPerImage     = 8
	maxPodToJobSeconds    = 1
	maxJobToStatusSeconds = 2
)

// BenchmarkScale runs the services against a real API server and NATS. A simulated node completes each Job at once.
func BenchmarkScale(b *testing.B) {
	for _, scans := range []int{20, 200} {
		b.Run(fmt.Sprint("pods=", scans*imagesPerScan*podsPerImage), func(b *testing.B) {
			s := &scaleTest{Rig: rig.For(b), b: b}
			s.Env = nil // The services use their default Lease duration instead of the rig's.
			testenv.Check(b, s.Install(harness.ReleaseNamespace))
			s.createWorkloads(scans)

			// Each step starts from the state that the previous step leaves.
			hideTimePerOp(b)
			s.measureFirstRun()
			s.measureLatency()
			s.measureScaleUp()
			for name, service := range s.Services {
				s.reportWithTarget(peakMB(b, service), "peak-MB/"+name, maxPeakMB)
			}
			s.measureResharding()
		})
	}
}

// scaleTest is a cluster with many NamespaceScans, each in a separate namespace.
type scaleTest struct {
	*rig.Rig
	b     *testing.B
	scans []*kusari.NamespaceScan
}

// report also logs the figure, so that it is not lost if the benchmark is interrupted.
func (s *scaleTest) report(value float64, unit string) {
	s.b.ReportMetric(value, unit)
	s.b.Logf("%.3f %s", value, unit)
}

// reportWithTarget reports a figure, and fails the benchmark if the figure exceeds the target.
func (s *scaleTest) reportWithTarget(value float64, unit string, target float64) {
	s.report(value, unit)
	if value > target {
		s.b.Errorf("%.3f %s misses the target of %v", value, unit, target)
	}
}

// createWorkloads creates the namespaces and their pods. It fills s.scans, which measureFirstRun creates later.
func (s *scaleTest) createWorkloads(scans int) {
	for i := range scans {
		s.scans = append(s.scans, harness.NewScan(fmt.Sprint("team-", i)))
	}

	var group errgroup.Group
	group.SetLimit(16)
	for scanIndex, scan := range s.scans {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: scan.Namespace}}
		testenv.Check(s.b, s.Create(s.b.Context(), namespace))
		pullSecret := harness.NewPullSecret(scan.Namespace, pullSecretName, "registry.example", "password")
		testenv.Check(s.b, s.Create(s.b.Context(), pullSecret))

		for pod := range imagesPerScan * podsPerImage {
			group.Go(func() error { return s.addPod(scanIndex, fmt.Sprint("app", pod/podsPerImage)) })
		}
	}
	testenv.Check(s.b, group.Wait())
}

// addPod adds a running pod to an application's ReplicaSet. The pods of every second namespace use a pull secret.
func (s *scaleTest) addPod(scanIndex int, app string) error {
	pod := harness.NewPod(s.scans[scanIndex].Namespace, imageRef(scanIndex, app))
	pod.Labels = map[string]string{
		"app.kubernetes.io/name":     app,
		"app.kubernetes.io/instance": app,
		"pod-template-hash":          "7d4fcbdfcb",
		"tier":                       "web",
	}
	pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "apps/v1",
		Kind:       "ReplicaSet",
		Name:       app,
		UID:        "none",
		Controller: new(true),
	}}
	if scanIndex%2 == 0 {
		pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: pullSecretName}}
	}

	if err := s.Create(s.b.Context(), pod); err != nil {
		return err
	}
	return standin.Run(s.b.Context(), s, pod)
}

func imageRef(scanIndex int, app string) string {
	return fmt.Sprintf("registry.example/team-%d/%s:1.2.3", scanIndex, app)
}

// awaitRun waits until every scan has completed the run, and the Jobs over the history limit are deleted.
func (s *scaleTest) awaitRun(run int64) {
	for _, scan := range s.scans {
		testenv.Within(s.b, time.Hour, func() error { return s.Check(s.b, scan, harness.Completed(run, 0)) })
	}
	for _, scan := range s.scans {
		s.AwaitJobs(s.b, scan, jobHistoryLimit)
	}
}

// apiWrites returns how many writes the services have sent to the API server so far.
func (s *scaleTest) apiWrites() float64 {
	writes := testenv.Must(s.ControlPlane.Writes())(s.b)
	return float64(len(writes))
}

func (s *scaleTest) measureFirstRun() {
	images := float64(len(s.scans) * imagesPerScan)
	start := time.Now()
	for _, scan := range s.scans {
		testenv.Check(s.b, s.Create(s.b.Context(), scan))
	}
	s.awaitRun(1)
	s.report(testenv.Milliseconds(time.Since(start))/images, "ms/image")
	s.reportWithTarget(s.apiWrites()/images, "writes/image", maxWritesPerImage)

	var cpuSeconds float64
	for _, service := range s.Services {
		cpuSeconds += service.Metric("process_cpu_seconds_total")
	}
	s.report(cpuSeconds*1000/images, "cpu-ms/image")
}

// measureScaleUp counts the NATS messages that are published while a workload grows from one pod. Growing to 500
// pods must not cause more messages than growing to 2. The workloads are two of those that measureLatency started.
func (s *scaleTest) measureScaleUp() {
	target := math.Inf(1)
	for i, replicas := range []int{2, 500} {
		before := s.publishedMessages()
		for range replicas - 1 {
			testenv.Check(s.b, s.addPod(i, newAppName(i)))
		}
		messages := s.publishedMessages() - before

		s.reportWithTarget(messages, fmt.Sprint("messages/1-to-", replicas), target)
		target = messages
	}
}

// publishedMessages returns how many NATS messages the services have published so far, without the heartbeats.
func (s *scaleTest) publishedMessages() float64 {
	// There is no way to tell that no message is about to be published, so this allows time for any.
	time.Sleep(3 * time.Second)

	var total float64
	for _, service := range s.Services {
		const name = "stocktake_bus_published_total"
		published := testenv.Must(service.Metrics())(s.b).Select(name)
		heartbeats := published.Select(name, "kind", string(statemsg.KindLeader))
		total += published.Sum() - heartbeats.Sum()
	}
	return total
}

// measureResharding goes from one shard to two during a second run. That run must have the same results and the
// same number of Jobs as the first.
func (s *scaleTest) measureResharding() {
	s.awaitRun(1)
	writesBefore := s.apiWrites()

	var firstResults [][]kusari.ScannedImage
	images := 0
	for _, scan := range s.scans {
		firstResults = append(firstResults, scan.Status.ScannedImages)
		images += len(scan.Status.ScannedImages)
		s.Rescan(s.b, scan)
	}
	testenv.Check(s.b, s.Upgrade("--set", "scheduler.shards=2,aggregator.shards=2"))
	s.awaitRun(2)

	ignoreTime := cmpopts.IgnoreFields(kusari.ScannedImage{}, "CompletedAt")
	for i, scan := range s.scans {
		if diff := cmp.Diff(firstResults[i], scan.Status.ScannedImages, ignoreTime); diff != "" {
			s.b.Errorf("the results of %s changed (-first run +second run):\n%s", scan.Name, diff)
		}
		s.ExpectCreated(s.b, scan, 2*len(firstResults[i]))
	}

	s.reportWithTarget((s.apiWrites()-writesBefore)/float64(images), "writes/image-rescan", maxWritesPerImage)
	s.reportSecondShardShare("aggregator", "stocktake_images_scanned_total")
	s.reportSecondShardShare("scheduler", "controller_runtime_reconcile_total")
	s.reportWithTarget(peakMB(s.b, s.Services["dispatcher"]), "peak-MB/dispatcher-rescan", maxPeakMB)
}

// reportSecondShardShare reports the second shard's share of a counter, and fails if either shard did no work.
func (s *scaleTest) reportSecondShardShare(service, counter string) {
	first := s.Services[service].Metric(counter)
	second := s.Services[service+"-1"].Metric(counter)
	s.report(second/(first+second), "share/second-"+service)
	if first == 0 || second == 0 {
		s.b.Errorf("one %s shard does all the work", service)
	}
}
