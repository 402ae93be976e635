package outcome

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

const pull, scan, upload = jobspec.PullContainer, jobspec.ScanContainer, jobspec.UploadContainer

var (
	digest   = "sha256:" + strings.Repeat("a", 64)
	uploaded = string(report.Report{Image: &report.Image{ResolvedDigest: digest, ManifestDigest: digest}, Stored: &report.Stored{}}.Encode())
	notFound = string(report.Report{Failure: report.Permanent("NotFound", "no such tag")}.Encode())
)

func ended(kind batchv1.JobConditionType, reason string) *batchv1.Job {
	return &batchv1.Job{
		Spec:   batchv1.JobSpec{ActiveDeadlineSeconds: new(int64(60))},
		Status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{{Type: kind, Status: corev1.ConditionTrue, Reason: reason}}},
	}
}

func exit(name string, code int32, reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, Message: message}}}
}

func podWith(statuses ...corev1.ContainerStatus) []*corev1.Pod {
	return []*corev1.Pod{{Status: corev1.PodStatus{ContainerStatuses: statuses}}}
}

func TestRead(t *testing.T) {
	active, complete, failed := &batchv1.Job{}, ended(batchv1.JobComplete, ""), ended(batchv1.JobFailed, "")
	stopped := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{VerdictAnnotation: `{"reason":"PodNotStarted","message":"quota"}`}}}
	for name, c := range map[string]struct {
		job  *batchv1.Job
		pods []*corev1.Pod
		want string
	}{
		"a success":                         {complete, podWith(exit(upload, 0, "", uploaded)), "Succeeded pvc://c/by-digest/k/n/s/sha256-aaa"},
		"a sidecar outlives the upload":     {active, podWith(exit(upload, 0, "", uploaded)), "Succeeded"},
		"a failure that the Job will retry": {active, podWith(exit(scan, 1, "", notFound)), "Started"},
		"a reported failure":                {failed, podWith(exit(scan, 3, "", notFound)), "Failed NotFound no such tag"},
		"out of memory":                     {failed, podWith(exit(scan, 137, "OOMKilled", "")), "Failed OOMKilled"},
		"evicted, with the same exit code":  {failed, []*corev1.Pod{{Status: corev1.PodStatus{Reason: "Evicted", Message: "disk"}}}, "Failed Evicted the node evicted the pod: disk"},
		"it outgrew its own disk":           {failed, []*corev1.Pod{{Status: corev1.PodStatus{Reason: "Evicted", Message: `Usage of EmptyDir volume "tmp" exceeds the limit "1Gi". `}}}, "Failed ImageTooLarge"},
		"a refusal gets its hints and its cure": {
			failed, podWith(exit(scan, 3, "", string(report.Report{Failure: report.Permanent("Unauthorized", "401")}.Encode()))),
			"Failed Unauthorized 401; a secret is missing. Give the pod",
		},
		"a cure of its own replaces its reason's": {
			failed, podWith(exit(scan, 3, "", string(report.Report{Failure: report.Permanent("ImageTooLarge", "files").WithFix("Raise the flag.")}.Encode()))),
			"Failed ImageTooLarge files. Raise the flag.",
		},
		"a user's scanner cannot report":      {failed, podWith(exit(pull, 0, "", ""), exit(scan, 2, "", notFound)), "Failed ScannerFailed mikebom-scan exited with code 2"},
		"a user's scanner times itself out":   {failed, podWith(exit(pull, 0, "", ""), exit(scan, 124, "", "")), "Failed TimedOut"},
		"an upload that says nothing":         {complete, podWith(exit(upload, 0, "", "")), "Failed UploadFailed"},
		"the deadline took the pod":           {ended(batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded), nil, "Failed TimedOut the Job did not finish within 1m0s"},
		"the dispatcher stopped it":           {stopped, nil, "Failed PodNotStarted quota"},
		"the pod was deleted with its report": {complete, nil, "Lost"},
	} {
		message := Read(c.job, &task.Task{
			Owner: output.Owner{Cluster: "k", Namespace: "n", Name: "s"}, Output: output.Destination{Type: "pvc", Root: "c"}, CredentialWarnings: []string{"a secret is missing"},
		}, c.pods)
		got := string(message.Phase)
		if message.SBOM != nil {
			got += " " + message.SBOM.Location
		} else if message.Problem != nil {
			got += " " + message.Problem.Reason + " " + message.Problem.Message
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestStalled(t *testing.T) {
	running := corev1.ContainerStatus{Name: scan, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
	if stall := Stalled(&batchv1.Job{}, podWith(running)); stall != nil {
		t.Errorf("a pod that is Pending through its init container is stalled: %+v", stall)
	}
	if stall := Stalled(&batchv1.Job{Status: batchv1.JobStatus{Failed: 1}}, nil); stall != nil {
		t.Errorf("a Job between retries is stalled: %+v", stall)
	}

	scanned := exit(scan, 0, "", "")
	scanned.State.Terminated.FinishedAt = metav1.Date(2026, time.January, 2, 0, 0, 0, 0, time.UTC)
	blocked := corev1.ContainerStatus{Name: upload, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Message: `secret "keys" not found`}}}
	stall := Stalled(&batchv1.Job{}, podWith(scanned, blocked))
	if stall == nil || stall.Cause != `output-upload: secret "keys" not found` || !stall.Since.Equal(scanned.State.Terminated.FinishedAt.Time) {
		t.Errorf("got %+v, want a stall from the end of the scan", stall)
	}
}

func TestAKilledScannerIsFollowedByOneWithMoreMemory(t *testing.T) {
	message := Read(ended(batchv1.JobFailed, ""), &task.Task{NextMemoryLimit: 2 << 30}, podWith(exit(scan, 137, "OOMKilled", "")))
	if message.NextMemoryLimit != 2<<30 || !strings.HasSuffix(message.Problem.Message, "It is tried again with 2Gi.") {
		t.Errorf("the next limit is %d, after %+v", message.NextMemoryLimit, message.Problem)
	}
}

func TestOnlyARegistryThatWasNotReachedGetsAdviceOnReachingIt(t *testing.T) {
	for _, reached := range []bool{false, true} {
		said := report.Report{Failure: &report.Failure{Reason: "RegistryUnavailable", Message: "why", Permanent: reached}}
		message := Read(ended(batchv1.JobFailed, ""), &task.Task{}, podWith(exit(scan, 3, "", string(said.Encode()))))
		if strings.Contains(message.Problem.Message, "can reach it") == reached {
			t.Errorf("reached: %t; got %q", reached, message.Problem.Message)
		}
	}
}

func TestAPauseIsBoundedAndOnlyOfTheImagesOwnRegistry(t *testing.T) {
	for _, c := range []struct {
		registry, paused string
		seconds          int64
		attempt          int32
		wait             time.Duration
	}{{"reg.test", "reg.test", 120, 1, 2 * time.Minute}, {"reg.test", "reg.test", 0, 1, time.Minute}, {"reg.test", "reg.test", 1, 8, 256 * time.Second}, {"docker.io", "", 1 << 60, 1, 6 * time.Hour}} {
		said := report.Report{Failure: &report.Failure{Reason: "RateLimited", Registry: c.registry, RetryAfter: c.seconds}}
		message := Read(ended(batchv1.JobFailed, ""), &task.Task{Attempt: c.attempt, Image: imageref.Source{Refs: []string{"reg.test/a"}}}, podWith(exit(scan, 3, "", string(said.Encode()))))
		if pause := message.RateLimit; pause.Registry != c.paused || pause.Until.Sub(message.FinishedAt) != c.wait {
			t.Errorf("%+v: got %+v", c, pause)
		}
	}
}
