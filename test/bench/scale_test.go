package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// Each scan has a namespace of its own. Every second namespace's pods have a pull secret.
const imagesPerScan, podsPerImage = 25, 4

// BenchmarkScale uses a real API server and NATS, and a stand-in that completes each Job at once.
func BenchmarkScale(b *testing.B) {
	for _, scans := range []int{20, 200} {
		b.Run(fmt.Sprint("pods=", scans*imagesPerScan*podsPerImage), func(b *testing.B) {
			f := &fleet{Rig: rig.For(b), b: b}
			f.Env = nil
			testenv.Check(b, f.Install(harness.ReleaseNamespace))
			f.populate(scans)
			b.ReportMetric(0, "ns/op")
			f.firstRun()
			f.latency()
			f.replicas()
			for name, service := range f.Services {
				f.within(150, testenv.Must(service.PeakResident())(b)/1e6, "peak-MB/"+name)
			}
			f.reshard()
		})
	}
}

type fleet struct {
	*rig.Rig
	b     *testing.B
	scans []*kusari.NamespaceScan
}

// report also logs, so that a run which is cut short leaves its figures.
func (f *fleet) report(value float64, unit string) {
	f.b.ReportMetric(value, unit)
	f.b.Logf("%.3f %s", value, unit)
}

// within reports a figure, and fails the benchmark if it is over its target.
func (f *fleet) within(most, value float64, unit string) {
	if f.report(value, unit); value > most {
		f.b.Errorf("%.3f %s misses the target of %v", value, unit, most)
	}
}

// addPod adds a replica of the ReplicaSet that runs an image.
func (f *fleet) addPod(scan int, image string) error {
	pod := harness.NewPod(f.scans[scan].Namespace, fmt.Sprintf("registry.example/team-%d/%s:1.2.3", scan, image))
	pod.Labels = map[string]string{"app.kubernetes.io/name": image, "app.kubernetes.io/instance": image, "pod-template-hash": "7d4fcbdfcb", "tier": "web"}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: image, UID: "none", Controller: new(true)}}
	if scan%2 == 0 {
		pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "login"}}
	}
	if err := f.Create(f.b.Context(), pod); err != nil {
		return err
	}
	return standin.Run(f.b.Context(), f, pod)
}

func (f *fleet) populate(scans int) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range scans {
		f.scans = append(f.scans, harness.NewScan(fmt.Sprint("team-", i)))
	}
	for i, scan := range f.scans {
		testenv.Check(f.b, errors.Join(f.Create(f.b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: scan.Namespace}}),
			f.Create(f.b.Context(), harness.NewPullSecret(scan.Namespace, "login", "registry.example", "password"))))
		for pod := range imagesPerScan * podsPerImage {
			group.Go(func() error { return f.addPod(i, fmt.Sprint("app", pod/podsPerImage)) })
		}
	}
	testenv.Check(f.b, group.Wait())
}

// await waits for a run of every scan, and for the Jobs over the history limit to go.
func (f *fleet) await(run int64) {
	for _, scan := range f.scans {
		testenv.Within(f.b, time.Hour, func() error { return f.Check(f.b, scan, harness.Completed(run, 0)) })
	}
	for _, scan := range f.scans {
		f.AwaitJobs(f.b, scan, 20)
	}
}

func (f *fleet) writes() float64 { return float64(len(testenv.Must(f.ControlPlane.Writes())(f.b))) }

func (f *fleet) firstRun() {
	began, images := time.Now(), float64(len(f.scans)*imagesPerScan)
	for _, scan := range f.scans {
		testenv.Check(f.b, f.Create(f.b.Context(), scan))
	}
	f.await(1)
	f.report(time.Since(began).Seconds()*1000/images, "ms/image")
	f.within(8, f.writes()/images, "writes/image")
	var cpu float64
	for _, service := range f.Services {
		cpu += service.Metric("process_cpu_seconds_total")
	}
	f.report(cpu*1000/images, "cpu-ms/image")
}

// latency adds 200 images, five a second, and times each from what a user's watch would show.
func (f *fleet) latency() {
	const samples = 200
	var reported, created, finished, listed sync.Map
	handle := testenv.Must(f.Jobs.Informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{AddFunc: func(item any, initial bool) {
		if t, err := task.Decode(item.(*batchv1.Job).Spec.Template.Annotations[task.Annotation]); err == nil && !initial {
			created.LoadOrStore(t.Image.Refs[0], time.Now())
		}
	}}))(f.b)
	defer func() { testenv.Check(f.b, f.Jobs.Informer.RemoveEventHandler(handle)) }()
	f.Node.Script("", func(_ context.Context, _ *batchv1.Job, t *task.Task) standin.Outcome {
		time.Sleep(300 * time.Millisecond)
		finished.Store(t.Image.Refs[0], time.Now())
		return standin.Outcome{}
	})
	defer f.Node.Script("", nil)
	statuses := testenv.Must(f.Watch(f.b.Context(), &kusari.NamespaceScanList{}))(f.b)
	defer statuses.Stop()
	go func() {
		for event := range statuses.ResultChan() {
			if scan, ok := event.Object.(*kusari.NamespaceScan); ok {
				for _, image := range scan.Status.ScannedImages {
					listed.LoadOrStore(image.ImageRef, time.Now())
				}
			}
		}
	}()
	for i := range samples {
		time.Sleep(200 * time.Millisecond)
		scan, image := i%len(f.scans), fmt.Sprint("new", i)
		reported.Store(fmt.Sprintf("registry.example/team-%d/%s:1.2.3", scan, image), time.Now())
		testenv.Check(f.b, f.addPod(scan, image))
	}
	for unit, times := range map[string][2]*sync.Map{"p99-s/pod-to-job": {&reported, &created}, "p99-s/job-to-status": {&finished, &listed}} {
		var waits []float64
		for ref := range reported.Range {
			testenv.Eventually(f.b, func() error {
				from, _ := times[0].Load(ref)
				if to, ok := times[1].Load(ref); ok {
					waits = append(waits, to.(time.Time).Sub(from.(time.Time)).Seconds())
					return nil
				}
				return fmt.Errorf("%s is not there yet", ref)
			})
		}
		slices.Sort(waits)
		f.within(map[string]float64{"p99-s/pod-to-job": 1, "p99-s/job-to-status": 2}[unit], waits[samples*99/100-1], unit)
	}
}

// replicas counts the messages of every service while one workload grows.
func (f *fleet) replicas() {
	// Nothing says that no message is on its way, so each count waits for any.
	sent := func() (sum float64) {
		time.Sleep(3 * time.Second)
		for _, service := range f.Services {
			testenv.Must(service.Metrics())(f.b) // Metric would take a failure for zero
			sum += service.Metric("stocktake_bus_published_total")
		}
		return sum
	}
	most := math.Inf(1)
	for i, to := range []int{2, 500} {
		before := sent()
		for range to - 1 {
			testenv.Check(f.b, f.addPod(i, fmt.Sprint("new", i)))
		}
		count := sent() - before
		f.within(most, count, fmt.Sprint("messages/1-to-", to))
		most = count
	}
}

// reshard goes from one shard to two in the middle of a second run.
func (f *fleet) reshard() {
	f.await(1)
	var (
		first  [][]kusari.ScannedImage
		images int
	)
	before := f.writes()
	for _, scan := range f.scans {
		first, images = append(first, scan.Status.ScannedImages), images+len(scan.Status.ScannedImages)
		f.Rescan(f.b, scan)
	}
	testenv.Check(f.b, f.Upgrade("--set", "scheduler.shards=2,aggregator.shards=2"))
	f.await(2)
	for i, scan := range f.scans {
		if diff := cmp.Diff(first[i], scan.Status.ScannedImages, cmpopts.IgnoreFields(kusari.ScannedImage{}, "CompletedAt")); diff != "" {
			f.b.Error(diff)
		}
		f.ExpectCreated(f.b, scan, 2*len(first[i]))
	}
	f.within(8, (f.writes()-before)/float64(images), "writes/image-rescan")
	for name, metric := range map[string]string{"aggregator": "stocktake_images_scanned_total", "scheduler": "controller_runtime_reconcile_total"} {
		one, two := f.Services[name].Metric(metric), f.Services[name+"-1"].Metric(metric)
		if f.report(two/(one+two), "share/second-"+name); one == 0 || two == 0 {
			f.b.Errorf("one %s does all the work", name)
		}
	}
	f.within(150, testenv.Must(f.Services["dispatcher"].PeakResident())(f.b)/1e6, "peak-MB/dispatcher-rescan")
}
