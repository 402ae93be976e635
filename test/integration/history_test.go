package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

const cartAdvisory = "CVE-1999-90021"

// cartSBOM returns the SBOM of reg.test/cart:VERSION, whose licence changes with its first digit.
func cartSBOM(version string) string {
	const sbom = `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[` +
		`{"type":"library","name":"cart","version":%[1]q,"purl":"pkg:npm/cart@%[1]s"},` +
		`{"type":"library","name":"db","version":"7.0.0","purl":"pkg:npm/db@7.0.0","licenses":[{"expression":%[2]q}]}]}`
	return fmt.Sprintf(sbom, version, map[bool]string{true: "MIT", false: "SSPL-1.0"}[version[0] == '1'])
}

// historyScenario rolls the StatefulSet "cart" from one version to another, in the namespace mine.
type historyScenario struct {
	*vulnCluster
	// start is when the history was complete, and since asks about mine from then on.
	start   time.Time
	since   string
	pod     *corev1.Pod
	windows []catalogapi.TimeRange
}

// The steps share a cluster, and each builds on the one before.
func TestTheHistorySaysWhatRanAndWhatWasNotSeen(t *testing.T) {
	t.Parallel()
	s := &historyScenario{vulnCluster: newVulnCluster(t)}
	s.Node.Script(s.scan.Namespace, func(ctx context.Context, job *batchv1.Job, jobTask *task.Task) standin.Outcome {
		if version, isCart := strings.CutPrefix(jobTask.Image.Refs[0], "reg.test/cart:"); isCart {
			return standin.Outcome{SBOM: []byte(cartSBOM(version))}
		}
		return outcomeOf(ctx, job, jobTask)
	})
	s.publish(t, grypedb.Unrelated()...)
	s.start = s.awaitRecording(t)
	s.since = " -n " + s.mine + " --since " + harness.Stamp(s.start)

	// A step's objects must outlast it, so they all belong to this test.
	for _, step := range []func(*testing.T){
		s.checkBeforeTheInstall, s.checkRollouts, s.checkCommands, s.checkOwnersAndShortPods, s.checkDepartedImage,
		s.checkSuspension, s.checkBackup, s.checkNamespaces,
	} {
		if step(t); t.Failed() {
			return
		}
	}
}

// awaitRecording returns a whole second from which the history has no gap so far.
func (s *historyScenario) awaitRecording(t *testing.T) (since time.Time) {
	t.Helper()
	testenv.Eventually(t, func() error {
		since = time.Now().Truncate(time.Second)
		_, stderr, code := s.plugin.Run(t, "find", "absent", "-n", s.mine, "--since", harness.Stamp(since))
		if code == harness.ExitError || strings.Contains(stderr, "Not seen") {
			return errors.New(stderr)
		}
		return nil
	})
	return since
}

// rollOut replaces the pod, and returns when. The pause keeps the times of two rollouts apart.
func (s *historyScenario) rollOut(t *testing.T, version string) time.Time {
	t.Helper()
	time.Sleep(2 * time.Second)
	previous := s.pod
	s.pod = s.runWorkload(t, s.mine, "cart", "reg.test/cart:"+version)
	if previous != nil {
		s.Remove(t, previous)
	}
	return time.Now()
}

func hasGap(kind catalogapi.HistoryGapKind, during time.Time) harness.Matcher[harness.FindOutput] {
	isIt := func(gap catalogapi.HistoryGap) bool {
		return gap.Kind == kind && !during.Before(gap.From) && during.Before(gap.To.Add(time.Second))
	}
	return harness.Matcher[harness.FindOutput]{
		Description: fmt.Sprintf("the gap %s at %s", kind, during),
		Matches:     func(output harness.FindOutput) bool { return slices.ContainsFunc(output.HistoryGaps, isIt) },
	}
}

func (s *historyScenario) checkBeforeTheInstall(t *testing.T) {
	yesterday := hasGap(catalogapi.GapBeforeHistory, time.Now().Add(-24*time.Hour))
	s.plugin.AwaitFind(t, "absent --in-scope --since 30d", catalogapi.NotCertain, yesterday)
	s.plugin.AwaitFind(t, "absent"+s.since, catalogapi.No)
	s.plugin.Await(t, "find absent --at 03/04/2026", harness.ExitError, "--at", "give a date")
}

// The catalog is down for the fix, and NATS for the rollback. The advisory comes after all of it.
func (s *historyScenario) checkRollouts(t *testing.T) {
	first := catalogapi.TimeRange{From: s.rollOut(t, "1.0.0")}
	s.catalog.Kill()
	first.To = s.rollOut(t, "2.0.0")
	for _, server := range s.NATS {
		server.Stop()
	}
	second := catalogapi.TimeRange{From: s.rollOut(t, "1.0.0")}
	second.To = s.rollOut(t, "2.0.0")
	testenv.Check(t, errors.Join(s.NATS.Resume(), s.catalog.Start()))
	s.windows = []catalogapi.TimeRange{first, second}
	s.plugin.AwaitFind(t, "cart@1.0.0"+s.since, catalogapi.Yes)

	published := time.Now().Truncate(time.Second)
	s.publish(t, npmAdvisory("GHSA-6666-6666-6666", cartAdvisory, "cart"))
	s.plugin.AwaitAffected(t, cartAdvisory+" -n "+s.mine, catalogapi.No)
	found := s.plugin.AwaitAffected(t, cartAdvisory+s.since, catalogapi.Yes,
		harness.HasWindows(s.windows...), harness.NothingMissing)
	if known := found.Windows[0].FirstKnown; known.Before(published) || known.After(time.Now()) {
		t.Errorf("the finding was first known at %s, but the advisory came at %s", known, published)
	}
	testenv.Eventually(t, func() error {
		var segments corev1.ConfigMapList
		err := s.List(t.Context(), &segments, client.HasLabels{"stocktake.dev/history"})
		if len(segments.Items) > 0 {
			err = errors.New("the catalog has left a ConfigMap of the journal behind")
		}
		return err
	})
}

func (s *historyScenario) checkCommands(t *testing.T) {
	// A period includes the seconds in which it starts and ends.
	during := " -n " + s.mine + " --at " + harness.Stamp(s.windows[0].From.Add(time.Second))
	between := " -n " + s.mine + " --at " + harness.Stamp(s.windows[0].To.Add(time.Second))
	s.plugin.Await(t, "find cart@1.0.0"+during, harness.ExitOK, "StatefulSet/cart", "Time: at")
	s.plugin.Await(t, "find cart@1.0.0"+between, harness.ExitNo)
	s.plugin.Await(t, "vulns --fail-on high"+during, harness.ExitNo, cartAdvisory)
	s.plugin.Await(t, "vulns --fail-on high"+between, harness.ExitOK, "!"+cartAdvisory)
	s.plugin.Await(t, "get sts/cart"+during, harness.ExitOK, cartSBOM("1.0.0"))

	s.plugin.Await(t, "affected -o markdown "+cartAdvisory+s.since, harness.ExitOK, "# ", "StatefulSet/cart", "1.0.1")
	s.plugin.Await(t, "history sts/cart -n "+s.mine, harness.ExitOK,
		"cart 1.0.0 -> 2.0.0", "finding removed "+cartAdvisory, "finding added "+cartAdvisory, "MIT -> SSPL-1.0")
	rollouts := harness.AwaitJSON[catalogapi.HistoryResult](t, s.plugin, "history sts/cart -n "+s.mine, harness.ExitOK)
	var got []string
	for _, rollout := range rollouts.Rollouts {
		got = append(got, fmt.Sprint(rollout.Image.Name(), " ", rollout.Rollback))
	}
	want := []string{"reg.test/cart:1.0.0 false", "reg.test/cart:2.0.0 false", "reg.test/cart:1.0.0 true"}
	expectEqual(t, "the rollouts", append(want, "reg.test/cart:2.0.0 true"), got)

	sinceFirst := " -n " + s.mine + " --since " + harness.Stamp(s.windows[0].From.Add(time.Second))
	s.plugin.Await(t, "diff sts/cart"+sinceFirst, harness.ExitNo, "changed cart npm 1.0.0 2.0.0", "relicensed db")
}

func (s *historyScenario) checkOwnersAndShortPods(t *testing.T) {
	s.kubectl(t, "label namespace "+s.mine+" team=payments")
	s.plugin.Await(t, "find cart@2.0.0"+s.since, harness.ExitOK, "payments")
	s.plugin.Await(t, "find cart@1.0.0"+s.since, harness.ExitOK, "!payments")

	s.Remove(t, s.runWorkload(t, s.mine, "flash", "reg.test/cart:3.0.0"))
	s.plugin.Await(t, "find cart@3.0.0"+s.since, harness.ExitOK, "StatefulSet/flash", "payments")
}

// Only the watcher has seen the image, and only its journal survives.
func (s *historyScenario) checkDepartedImage(t *testing.T) {
	testenv.Check(t, s.Services["aggregator"].Stop())
	s.catalog.Kill()
	s.Remove(t, s.runWorkload(t, s.mine, "rolled-away", "reg.test/cart:4.0.0"))
	departed := client.ObjectKey{Namespace: harness.ReleaseNamespace, Name: "stocktake-departed-images"}
	testenv.Eventually(t, func() error { return s.Get(t.Context(), departed, &corev1.ConfigMap{}) })
	time.Sleep(2 * time.Second) // The journal is written every second.

	s.Services["watcher"].Kill()
	time.Sleep(time.Second)
	stopped := time.Now()
	testenv.Check(t, errors.Join(
		s.NATS.Wipe(), s.Services["watcher"].Start(), s.Services["aggregator"].Start(), s.catalog.Start(),
	))
	s.awaitRecording(t)
	s.plugin.Await(t, "find cart@4.0.0"+s.since, harness.ExitOK, "StatefulSet/rolled-away")
	found := s.plugin.AwaitFind(t, "absent"+s.since, catalogapi.NotCertain, hasGap(catalogapi.GapWatcherStopped, stopped))
	if len(found.HistoryGaps) != 1 {
		t.Errorf("got the gaps %+v, want one", found.HistoryGaps)
	}
	s.AwaitGone(t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: departed.Namespace, Name: departed.Name}})

	// A pod that ran throughout the gap has one period.
	throughout := s.plugin.AwaitFind(t, "cart@2.0.0 -n "+s.mine+" --since "+harness.Stamp(stopped), catalogapi.Yes)
	if rows := throughout.Results; len(rows) != 1 || !rows[0].Period.To.IsZero() || rows[0].Period.From.After(stopped) {
		t.Errorf("got %+v, want one open period from before the gap", rows)
	}
}

func (s *historyScenario) checkSuspension(t *testing.T) {
	s.Edit(t, s.scan, func() { s.scan.Spec.Suspend = true })
	s.Await(t, s.scan, harness.State{Message: "spec.suspend"})
	suspended := time.Now()
	time.Sleep(time.Second)
	s.Edit(t, s.scan, func() { s.scan.Spec.Suspend = false })
	s.plugin.AwaitFind(t, "absent"+s.since, catalogapi.NotCertain, hasGap(catalogapi.GapScanSuspended, suspended))
	s.plugin.AwaitFind(t, "absent -n "+s.mine+" --since "+harness.Stamp(s.awaitRecording(t)), catalogapi.No)
}

func (s *historyScenario) checkBackup(t *testing.T) {
	ask := cartAdvisory + s.since + " --until " + harness.Stamp(s.windows[1].To.Add(time.Second))
	before := s.plugin.AwaitAffected(t, ask, catalogapi.Yes, harness.NothingMissing)
	archive := filepath.Join(t.TempDir(), "catalog.tar")
	s.plugin.Await(t, "backup "+archive, harness.ExitOK)

	s.catalog.Kill()
	testenv.Check(t, errors.Join(os.RemoveAll(s.catalog.Data), s.catalog.Start()))
	restarted := s.awaitRecording(t)
	s.plugin.AwaitFind(t, "cart@1.0.0"+s.since, catalogapi.NotCertain, hasGap(catalogapi.GapBeforeHistory, s.start))
	s.plugin.AwaitFind(t, "cart@2.0.0 -n "+s.mine+" --at "+harness.Stamp(restarted), catalogapi.Yes)

	s.plugin.Await(t, "restore "+archive, harness.ExitOK)
	after := s.plugin.AwaitAffected(t, ask, catalogapi.Yes, harness.NothingMissing)
	expectEqual(t, "the windows after a restore", before.Windows, after.Windows)
}

func (s *historyScenario) checkNamespaces(t *testing.T) {
	s.kubectl(t, "create role pods --verb=list --resource=pods -n "+s.mine)
	s.kubectl(t, "create rolebinding pods --role=pods --serviceaccount="+s.mine+":default -n "+s.mine)
	team := s.withContextNamespace(t, s.mine)
	token := testenv.Must(s.Token(s.mine, "default"))(t)
	oldSBOM := s.catalog.Exposed + "/api/v1/sboms/" + output.Checksum([]byte(cartSBOM("1.0.0")))
	team.AwaitAffected(t, cartAdvisory+s.since, catalogapi.Yes, harness.HasWindows(s.windows...))
	team.Await(t, "find pad --since 1d", harness.ExitOK, "shop", "!bank", "!"+s.theirs)
	team.Await(t, "history sts/bank -n "+s.theirs, harness.ExitError, "no workload")
	status, _ := httpGet(t, oldSBOM, token)
	expectEqual(t, "the status of a team's old SBOM", http.StatusOK, status)

	// No controller empties the namespace here, so the Role and the ServiceAccount are in the new one too.
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.mine}}
	s.kubectl(t, "delete pods --all -n "+s.mine)
	testenv.Check(t, s.Delete(t.Context(), namespace))
	testenv.Check(t, s.Get(t.Context(), client.ObjectKey{Name: s.mine}, namespace))
	namespace.Spec.Finalizers = nil
	testenv.Check(t, s.SubResource("finalize").Update(t.Context(), namespace))
	s.AwaitGone(t, namespace)
	time.Sleep(time.Second)
	s.Add(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.mine}})

	team.AwaitAffected(t, cartAdvisory+s.since, catalogapi.No)
	team.Await(t, "history sts/cart", harness.ExitError, "no workload")
	s.plugin.AwaitFind(t, "cart"+s.since, catalogapi.NotCertain, hasGap(catalogapi.GapEarlierNamespace, s.windows[0].To))
	all := s.plugin.AwaitAffected(t, cartAdvisory+" --since 1d", catalogapi.Yes, harness.HasWindows(s.windows...))
	expectEqual(t, "whether the namespace is marked as deleted", true, all.Windows[0].NamespaceDeleted)
}
