package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// Every pod uses a pull secret with this name and password.
const (
	pullSecretName = "pull-login"
	password       = "password-that-must-not-leak"
)

// An image's name decides how its Jobs end.
const (
	healthyImage = "app"    // Every attempt succeeds.
	flakyImage   = "flaky"  // The first attempt fails with a transient error.
	absentImage  = "absent" // Every attempt fails with a permanent error.
)

// Each pod runs one digest under two tags, which end in these suffixes. The checks identify the image by the first.
const (
	firstTagSuffix  = "-a"
	secondTagSuffix = "-b"
)

const (
	namespaceCount = 3
	// initialPods is how many healthy pods each namespace starts with.
	initialPods = 3
	// absentNamespace has one more pod after those, which runs the absent image.
	absentNamespace = "team-0"
	// builtInNamespace has a scan with only a target. The other scans write to a PVC that the catalog cannot read.
	builtInNamespace = "team-2"
	// churn never removes the first permanentPods pods of a namespace, which include the absent image's pod.
	permanentPods       = initialPods + 1
	maxPodsPerNamespace = 6
)

// scenario is the workload under test: a few NamespaceScans whose pods come and go. No two pods share an image ref.
type scenario struct {
	*rig.Rig
	t *testing.T
	// random is the source of every choice. A seed reproduces a run only while the order of the draws is the same.
	random         *rand.Rand
	checker        *checker
	catalog        *rig.Catalog
	peakActiveJobs func() int

	scans []*kusari.NamespaceScan
	// pods holds the running pods of each namespace, oldest first.
	pods        map[string][]*corev1.Pod
	podsCreated int
	// runs holds every pod that has run since startedAt.
	runs      []*trueRun
	startedAt time.Time
}

func newScenario(t *testing.T, cluster *rig.Rig, random *rand.Rand) *scenario {
	catalog := cluster.StartCatalog(t, "--verify-every=3s")
	testenv.Check(t, os.Remove(filepath.Join(catalog.PVCDir, "sboms")))
	s := &scenario{
		catalog:        catalog,
		Rig:            cluster,
		t:              t,
		random:         random,
		checker:        startChecker(t, cluster, catalog),
		peakActiveJobs: cluster.Jobs.WatchPeak(),
		pods:           map[string][]*corev1.Pod{},
		startedAt:      time.Now(),
	}
	for i := range namespaceCount {
		s.addNamespace(fmt.Sprint("team-", i))
	}
	s.addPod(absentNamespace, absentImage)
	return s
}

// addNamespace creates a namespace with its pull secret, its NamespaceScan and its initial pods.
func (s *scenario) addNamespace(namespace string) {
	ctx := s.t.Context()
	scan := harness.NewScan(namespace)
	if namespace == builtInNamespace {
		scan.Spec = kusari.NamespaceScanSpec{Target: scan.Spec.Target}
	}
	testenv.Check(s.t, errors.Join(
		s.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}),
		s.Create(ctx, harness.NewPullSecret(namespace, pullSecretName, "reg.test", password)),
		s.Create(ctx, scan),
	))
	s.scans = append(s.scans, scan)

	for range initialPods {
		s.addPod(namespace, healthyImage)
	}
}

func (s *scenario) addPod(namespace, imageName string) {
	s.podsCreated++
	ref := fmt.Sprintf("reg.test/%s%d:1", imageName, s.podsCreated)
	pod := harness.NewPod(namespace, ref+firstTagSuffix, ref+secondTagSuffix)
	pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: pullSecretName}}

	s.checker.setRunning(firstRef(pod), true)
	testenv.Check(s.t, s.Create(s.t.Context(), pod))
	testenv.Check(s.t, standin.Run(s.t.Context(), s, pod))
	s.pods[namespace] = append(s.pods[namespace], pod)
	s.runs = append(s.runs, &trueRun{pod: pod, TimeRange: catalogapi.TimeRange{From: time.Now()}})
}

func (s *scenario) removePod(namespace string, index int) {
	pod := s.pods[namespace][index]
	s.checker.setRunning(firstRef(pod), false)
	s.Remove(s.t, pod)
	s.runs[slices.IndexFunc(s.runs, func(run *trueRun) bool { return run.pod == pod })].To = time.Now()
	s.pods[namespace] = slices.Delete(s.pods[namespace], index, index+1)
}

func firstRef(pod *corev1.Pod) string {
	return pod.Spec.Containers[0].Image
}

// churn rolls out a new image, which is flaky one time in four. Half of the time it also requests a run, and
// one time in four it runs a short-lived pod.
func (s *scenario) churn() {
	namespace := pick(s.random, s.scans).Namespace
	imageName := pick(s.random, []string{healthyImage, healthyImage, healthyImage, flakyImage})
	s.addPod(namespace, imageName)
	if len(s.pods[namespace]) > maxPodsPerNamespace {
		s.removePod(namespace, permanentPods)
	}

	if s.random.IntN(4) == 0 {
		s.addShortPod()
	}
	requestRun := s.random.IntN(2) == 0
	if requestRun {
		s.Rescan(s.t, pick(s.random, s.scans))
	}
}

// runFor waits for a random time. Meanwhile it restarts any service that exits, as the kubelet would.
func (s *scenario) runFor(shortest, longest time.Duration) {
	deadline := time.Now().Add(s.randomDuration(shortest, longest))
	for time.Now().Before(deadline) {
		s.restartExitedServices()
		time.Sleep(50 * time.Millisecond)
	}
}

func (s *scenario) restartExitedServices() {
	for _, service := range s.Services {
		testenv.Check(s.t, service.RestartIfExited())
	}
}

func (s *scenario) randomDuration(shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(s.random.Int64N(int64(longest-shortest)))
}

func pick[T any](random *rand.Rand, choices []T) T {
	return choices[random.IntN(len(choices))]
}
