package chaos

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// Every pod has a pull secret of this name, with this password.
const secretName, password = "pull-login", "password-that-must-not-leak"

// world is a few scans, whose pods come and go. No ref is used twice, but an "absent" one never scans.
type world struct {
	*rig.Rig
	t       *testing.T
	random  *rand.Rand
	referee *referee
	peak    func() int
	scans   []*kusari.NamespaceScan
	pods    map[string][]*corev1.Pod
	serial  int
}

func newWorld(t *testing.T, cluster *rig.Rig, random *rand.Rand) *world {
	w := &world{Rig: cluster, t: t, random: random, referee: newReferee(t, cluster), peak: cluster.Jobs.WatchPeak(), pods: map[string][]*corev1.Pod{}}
	for i := range 3 {
		namespace := fmt.Sprint("team-", i)
		scan := harness.NewScan(namespace)
		testenv.Check(t, errors.Join(w.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}),
			w.Create(t.Context(), harness.NewPullSecret(namespace, secretName, "reg.test", password)), w.Create(t.Context(), scan)))
		w.scans = append(w.scans, scan)
		for range 3 {
			w.addPod(namespace, "app")
		}
	}
	w.addPod("team-0", "absent")
	return w
}

// addPod runs one digest under two tags.
func (w *world) addPod(namespace, name string) {
	w.serial++
	ref := fmt.Sprintf("reg.test/%s%d:1", name, w.serial)
	pod := harness.NewPod(namespace, ref+"-a", ref+"-b")
	pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: secretName}}
	w.referee.runs(ref+"-a", true)
	testenv.Check(w.t, errors.Join(w.Create(w.t.Context(), pod), standin.Run(w.t.Context(), w, pod)))
	w.pods[namespace] = append(w.pods[namespace], pod)
}

func (w *world) removePod(namespace string, i int) {
	w.referee.runs(w.pods[namespace][i].Spec.Containers[0].Image, false)
	w.Remove(w.t, w.pods[namespace][i])
	w.pods[namespace] = slices.Delete(w.pods[namespace], i, i+1)
}

// stir rolls out a new image, some of which fail once, and often asks for a run.
func (w *world) stir() {
	scan := pick(w, w.scans)
	if w.addPod(scan.Namespace, pick(w, []string{"app", "app", "app", "flaky"})); len(w.pods[scan.Namespace]) > 6 {
		w.removePod(scan.Namespace, 4) // the first four stay
	}
	if w.random.IntN(2) == 0 {
		w.Rescan(w.t, pick(w, w.scans))
	}
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)))
}

// pause lets time pass, in which services that exit are started again.
func (w *world) pause(least, most time.Duration) {
	for end := time.Now().Add(w.between(least, most)); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		w.revive()
	}
}

func (w *world) revive() {
	for _, service := range w.Services {
		testenv.Check(w.t, service.RestartIfExited())
	}
}

// settle checks "covered" and "self-healing": status and the records come to say exactly what runs.
func (w *world) settle() time.Duration {
	began := time.Now()
	testenv.Within(w.t, settleWithin, func() (err error) {
		w.revive()
		for _, scan := range w.scans {
			err = errors.Join(err, w.compare(scan))
		}
		return err
	})
	return time.Since(began)
}

func (w *world) compare(scan *kusari.NamespaceScan) error {
	var (
		want                     = harness.State{Reason: kusari.ReasonScanCompleted}
		running, listed, covered []string
	)
	for _, pod := range w.pods[scan.Namespace] {
		ref := pod.Spec.Containers[0].Image
		if running = append(running, ref); strings.Contains(ref, "absent") {
			want.Reason, want.Failed, listed = kusari.ReasonScanFailed, want.Failed+1, append(listed, ref)
		} else {
			want.Scanned++
		}
	}
	if err := w.Check(w.t, scan, want); err != nil {
		return err
	}
	for _, image := range scan.Status.ScannedImages {
		if strings.HasSuffix(image.ImageRef, "-a") {
			listed = append(listed, image.ImageRef)
		}
	}
	for _, record := range w.ImageScans(w.t, scan) {
		if record.Spec.OutOfScopeSince == nil && (record.Status.SBOM != nil || record.Status.Reason != "") {
			covered = append(covered, record.Spec.Refs[0])
		}
	}
	slices.Sort(running)
	slices.Sort(listed)
	slices.Sort(covered)
	if run := scan.Status.Run; !slices.Equal(running, listed) || !slices.Equal(running, covered) || run.FinishedAt == nil || run.RequestedAt != scan.Annotations[kusari.RequestedAtAnnotation] {
		return fmt.Errorf("%s runs %v, lists %v and has records of %v, in %+v", scan.Name, running, listed, covered, run)
	}
	return nil
}

// checkIdle is the part of "gentle" that an idle system writes nothing. A run comes first, so that
// no heartbeat falls due.
func (w *world) checkIdle() {
	w.removePod("team-0", 3)
	for _, scan := range w.scans {
		w.Rescan(w.t, scan)
	}
	w.settle()
	testenv.Within(w.t, settleWithin, func() error {
		before := len(testenv.Must(w.ControlPlane.Writes())(w.t))
		w.pause(15*time.Second, 16*time.Second)
		if writes := testenv.Must(w.ControlPlane.Writes())(w.t)[before:]; len(writes) > 0 {
			return fmt.Errorf("gentle: an idle system wrote %v", writes)
		}
		return nil
	})
	for _, scan := range w.scans {
		w.AwaitSecrets(w.t, scan, 0)
	}
}

// checkSecrecy is the part of "safe" that no password is in NATS's files, a log or an object.
func (w *world) checkSecrecy() {
	seen := testenv.Must(w.ControlPlane.Run("kubectl", "get", "namespacescans,imagescans,jobs,events", "--all-namespaces", "--output", "json"))(w.t)
	if !bytes.Contains(seen, []byte(secretName)) {
		w.t.Error("the search does not find even the Secret's name")
	}
	_ = filepath.WalkDir(w.Dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // NATS removes files as it goes
		seen = append(seen, data...)
		return nil
	})
	for _, leak := range []string{password, base64.RawStdEncoding.EncodeToString([]byte(harness.User + ":" + password))} {
		if bytes.Contains(seen, []byte(leak)) {
			w.t.Errorf("safe: %s is in an object, or in a file below %s", leak, w.Dir)
		}
	}
}
