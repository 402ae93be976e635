package progress

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var (
	start   = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	run     = Run{Run: statemsg.Run{Number: 2, StartedAt: start}}
	backoff = Backoff{First: time.Minute, Max: 3 * time.Minute}
)

func success(run int64, attempt int32, refs ...string) *statemsg.Job {
	return &statemsg.Job{Run: run, Attempt: attempt, Phase: statemsg.JobSucceeded, FinishedAt: start, Image: statemsg.Image{Source: imageref.Source{Refs: refs}}, SBOM: &statemsg.SBOM{Location: "here"}}
}

func failure(run int64, attempt int32) *statemsg.Job {
	return &statemsg.Job{Run: run, Attempt: attempt, Phase: statemsg.JobFailed, FinishedAt: start, Problem: &statemsg.Problem{Reason: "NotFound", Message: "404"}}
}

func with(job *statemsg.Job, edit func(*statemsg.Job)) *statemsg.Job {
	edit(job)
	return job
}

func limited(attempt int32) *statemsg.Job {
	return with(failure(2, attempt), func(job *statemsg.Job) {
		job.Problem.Reason, job.RateLimit = "RateLimited", &statemsg.RateLimit{Registry: "reg.test", Until: start.Add(2 * time.Minute)}
	})
}

func evicted(attempt int32) *statemsg.Job {
	return with(failure(2, attempt), func(job *statemsg.Job) { job.Problem.Reason = "Evicted" })
}

func after(jobs ...*statemsg.Job) (status stocktake.ImageScanStatus) {
	for _, job := range jobs {
		status = ApplyJob(status, job, backoff)
	}
	return status
}

func TestDue(t *testing.T) {
	running := &statemsg.Image{Source: imageref.Source{Refs: []string{"a", "b"}}}
	ended := &statemsg.Image{Source: imageref.Source{Refs: []string{"a"}}, GoneSince: start}
	later := &statemsg.Image{Source: imageref.Source{Refs: []string{"a"}}, GoneSince: start.Add(time.Hour)}
	const never = -1
	for name, c := range map[string]struct {
		image  *statemsg.Image
		status stocktake.ImageScanStatus
		wait   time.Duration
	}{
		"new":                                {running, after(), 0},
		"scanned in this run":                {running, after(success(2, 1, "a", "b")), never},
		"scanned in the last run":            {running, after(success(1, 1, "a", "b")), 0},
		"a ref arrived later":                {running, after(success(2, 1, "a")), 0},
		"two Jobs covered its refs":          {running, after(success(2, 1, "a"), success(2, 2, "b")), never},
		"its report was lost":                {running, after(&statemsg.Job{Run: 2, Attempt: 1, Phase: statemsg.JobLost}), 0},
		"its report is always lost":          {running, after(&statemsg.Job{Run: 2, Attempt: 4, Phase: statemsg.JobLost, FinishedAt: start}), time.Minute},
		"failed once":                        {running, after(failure(2, 1)), time.Minute},
		"a repeated message":                 {running, after(failure(2, 1), failure(2, 1)), time.Minute},
		"failed twice":                       {running, after(failure(2, 1), failure(2, 2)), 2 * time.Minute},
		"the backoff is capped":              {running, after(failure(2, 1), failure(2, 2), failure(2, 3)), 3 * time.Minute},
		"a new run does not wait":            {running, after(failure(1, 1)), 0},
		"ended before its turn":              {ended, after(), 0},
		"ended after a failure":              {ended, after(failure(2, 1)), never},
		"ended before this run":              {ended, after(success(1, 1, "a")), never},
		"ended in this run, before its turn": {later, after(success(1, 1, "a")), 0},
		"ran again after its backoff":        {later, after(failure(2, 1)), time.Minute},
		"ended after bad luck":               {ended, after(evicted(1)), time.Minute},
		"ended after too much of it":         {ended, after(evicted(1), evicted(2), evicted(3)), never},
		"a rate limit sets the wait":         {running, after(limited(1), limited(2), limited(3)), 2 * time.Minute},
		"and adds nothing to the backoff":    {running, after(limited(1), limited(2), failure(2, 3)), time.Minute},
		"more memory is tried at once":       {running, after(with(failure(2, 1), func(job *statemsg.Job) { job.NextMemoryLimit = 2 })), 0},
		"the view is behind the record":      {running, after(failure(3, 1)), never},
		"no Job could scan it":               {&statemsg.Image{Source: imageref.Source{Refs: []string{"?"}}, Problem: &statemsg.Problem{}}, after(), never},
	} {
		var wait time.Duration
		if notBefore, due := Due(run, c.image, c.status); !due {
			wait = never
		} else if !notBefore.IsZero() {
			wait = notBefore.Sub(start)
		}
		if wait != c.wait {
			t.Errorf("%s: the wait is %s, want %s", name, wait, c.wait)
		}
	}
}

func TestAFailedRescanKeepsTheLastGoodSBOM(t *testing.T) {
	good := after(success(1, 1, "a"))
	failed := ApplyJob(good, failure(2, 1), backoff)
	if diff := cmp.Diff(good.SBOM, failed.SBOM); diff != "" || failed.Reason != stocktake.ReasonNotFound {
		t.Errorf("got %+v: %s", failed, diff)
	}
	if mended := ApplyJob(failed, success(2, 2, "a"), backoff); mended.Reason != "" || mended.Failures != 0 || mended.NextRetryAt != nil {
		t.Errorf("a success left %+v", mended)
	}
}

type target struct{}

func (target) String() string { return "prod" }

func TestReady(t *testing.T) {
	records := ImageScans{"done": {Status: after(success(2, 1, "done"))}, "failed": {Status: after(failure(2, 1))}}
	for _, c := range []struct {
		images     string
		unresolved int32
		reason     string
		finished   bool
	}{
		{"", 0, kusari.ReasonNoImagesInScope, false},
		{"gone", 0, kusari.ReasonNoImagesInScope, false},
		{"", 1, kusari.ReasonScanning, false},
		{"done", 0, kusari.ReasonScanCompleted, true},
		{"done gone", 0, kusari.ReasonScanCompleted, true},
		{"done", 1, kusari.ReasonScanning, false},
		{"done pending", 0, kusari.ReasonScanning, false},
		{"done late", 0, kusari.ReasonScanning, true},
		{"late", 0, kusari.ReasonScanning, false},
		{"done failed", 0, kusari.ReasonScanFailed, true},
		{"pending failed", 0, kusari.ReasonScanFailed, false},
	} {
		images := map[string]*statemsg.Image{}
		for key := range strings.FieldsSeq(c.images) {
			images[key] = &statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}, Since: start}
			switch key {
			case "late":
				images[key].Since = start.Add(time.Second)
			case "gone":
				images[key].GoneSince = start
			}
		}
		tally := Summarize(run, &statemsg.Scan{Unresolved: c.unresolved, UnresolvedSince: start}, images, records)
		if reason, message := tally.Ready(nil, nil, target{}); reason != c.reason || tally.Finished != c.finished {
			t.Errorf("%+v: got %s (%s), finished %t", c, reason, message, tally.Finished)
		}
	}
}

func TestARateLimitSpendsNoAttempt(t *testing.T) {
	status := after(limited(1), limited(2))
	if status.Attempts != 0 || status.Failures != 0 || status.PausedRegistry != "reg.test" || NextAttempt(run, status) != 3 || !HasResult(status, 2, 2) {
		t.Errorf("got %+v", status)
	}
	if status = ApplyJob(status, success(2, 3, "a"), backoff); status.Attempts != 1 || status.PausedRegistry != "" {
		t.Errorf("got %+v", status)
	}
}

func TestIfChangedSkipsOnlyACurrentDigest(t *testing.T) {
	status := after(with(success(1, 1, "a"), func(job *statemsg.Job) { job.ConfigHash = "same" }))
	for _, c := range []struct {
		digest, ref, hash string
		want              State
	}{{"d", "a", "same", Done}, {"", "a", "same", Pending}, {"d", "b", "same", Pending}, {"d", "a", "other", Pending}} {
		later := Run{Run: statemsg.Run{Number: 2, ConfigHash: c.hash}, IfChanged: true}
		if got := StateOf(later, &statemsg.Image{Source: imageref.Source{Digest: c.digest, Refs: []string{c.ref}}}, status); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestADigestAdoptsOnlyTagsThatLedToIt(t *testing.T) {
	tag := func(run int64, ref, digest string) *stocktake.ImageScan {
		return &stocktake.ImageScan{Spec: stocktake.ImageScanSpec{Platform: "amd64"}, Status: after(with(success(run, 1, ref), func(job *statemsg.Job) {
			job.SBOM = &statemsg.SBOM{ResolvedDigest: digest, Location: digest, Platform: "amd64"}
		}))}
	}
	tags := ImageScans{"1": tag(2, "a", "d"), "2": tag(2, "b", "d"), "3": tag(2, "moved", "e"), "4": tag(1, "old", "d")}.TagSBOMs(run)
	for _, c := range []struct {
		refs, platform string
		want           State
	}{{"a", "amd64", Done}, {"a b", "amd64", Done}, {"a", "arm64", Pending}, {"a c", "amd64", Pending}, {"moved", "amd64", Pending}, {"old", "amd64", Pending}} {
		image := &statemsg.Image{Source: imageref.Source{Digest: "d", Platform: c.platform, Refs: strings.Fields(c.refs)}}
		if got := StateOf(run, image, tags.Reuse(run, image, after())); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestIfChangedKeepsOnlyWhatThisScannerMadeAndNobodyAskedFor(t *testing.T) {
	image, status := &statemsg.Image{Source: imageref.Source{Refs: []string{"a"}, Digest: "sha256:a"}}, after(with(success(1, 1, "a"), func(job *statemsg.Job) { job.SBOM.Scanner = "v1" }))
	for this, want := range map[statemsg.Run]State{
		{Number: 2, Scanner: "v1", Cause: kusari.CauseSchedule}: Done, {Number: 2, Scanner: "v2", Cause: kusari.CauseSchedule}: Pending,
		{Number: 2, Scanner: "v1", Cause: kusari.CauseRequested}: Pending,
	} {
		if got := StateOf(Run{Run: this, IfChanged: true}, image, status); got != want {
			t.Errorf("%+v: got %d", this, got)
		}
	}
}

func TestAnOutputThatLosesEverySBOMIsTriedLessAndLessOften(t *testing.T) {
	image := &statemsg.Image{Source: imageref.Source{Refs: []string{"a"}}}
	for attempt, want := range map[int32]time.Duration{1: time.Minute, 2: 2 * time.Minute, 9: 3 * time.Minute} {
		if at, due := Due(run, image, MarkSBOMLost(after(success(2, attempt, "a")), true, backoff)); !due || at.Sub(start) != want {
			t.Errorf("after Job %d it is due in %s", attempt, at.Sub(start))
		}
	}
	if NeedsFirstScan(MarkSBOMLost(after(success(2, 1, "a")), false, backoff)) {
		t.Error("clearing out old SBOMs pulls images that nothing runs")
	}
}

func TestATemplatesTagStandsForItsLatestImage(t *testing.T) {
	record := func(digest string, from, to time.Duration) *stocktake.ImageScan {
		r := &stocktake.ImageScan{Spec: stocktake.ImageScanSpec{Key: digest, Digest: digest, Refs: []string{"app"}, InScopeSince: APITime(start.Add(from * time.Hour))}}
		if r.Status.SBOM = (&stocktake.SBOM{CompletedAt: r.Spec.InScopeSince}); to > 0 {
			r.Spec.OutOfScopeSince = new(APITime(start.Add(to * time.Hour)))
		}
		return r
	}
	for want, records := range map[string][]*stocktake.ImageScan{
		"last":      {record("first", 1, 2), record("last", 3, 4)},
		"old moved": {record("old", 1, 0), record("moved", 2, 3)},
		"new":       {record("rolled out", 1, 3), record("new", 2, 0)},
		" ran":      {record("", 1, 0), record("ran", 2, 3)},
		"":          {record("", 4, 0), record("ran", 2, 3)},
	} {
		found, _ := NewTemplateIndex([]string{"library/app:latest"}, slices.Values(records)).Lookup("library/app:latest")
		var keys []string
		for _, r := range found {
			keys = append(keys, r.Spec.Key)
		}
		if got := strings.Join(keys, " "); got != want || len(found) == 0 {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
