package outcome

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

const (
	pull   = jobspec.PullContainer
	scan   = jobspec.ScanContainer
	upload = jobspec.UploadContainer
)

var (
	activeJob   = &batchv1.Job{}
	completeJob = finishedJob(batchv1.JobComplete, "")
	failedJob   = finishedJob(batchv1.JobFailed, "")
)

func finishedJob(condition batchv1.JobConditionType, reason string) *batchv1.Job {
	return &batchv1.Job{
		Spec: batchv1.JobSpec{ActiveDeadlineSeconds: new(int64(60))},
		Status: batchv1.JobStatus{
			Conditions: []batchv1.JobCondition{{Type: condition, Status: corev1.ConditionTrue, Reason: reason}},
		},
	}
}

func exited(name string, code int32, message string) corev1.ContainerStatus {
	terminated := &corev1.ContainerStateTerminated{ExitCode: code, Message: message}
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Terminated: terminated}}
}

func podWith(statuses ...corev1.ContainerStatus) []*corev1.Pod {
	return []*corev1.Pod{{Status: corev1.PodStatus{ContainerStatuses: statuses}}}
}

func encode(failure *report.Failure) string { return string(report.Report{Failure: failure}.Encode()) }

// scannerReported returns a pod whose built-in scanner reported a failure.
func scannerReported(failure *report.Failure) []*corev1.Pod {
	return podWith(exited(scan, report.ExitPermanent, encode(failure)))
}

func evictedPod(message string) []*corev1.Pod {
	return []*corev1.Pod{{Status: corev1.PodStatus{Reason: "Evicted", Message: message}}}
}

func oomKilledAt(limit string) []*corev1.Pod {
	status := exited(scan, 137, "")
	status.State.Terminated.Reason = "OOMKilled"
	pods := podWith(status)
	pods[0].Spec.InitContainers = []corev1.Container{{
		Name:      scan,
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse(limit)}},
	}}
	return pods
}

func TestAJobWithoutAFailureHasItsPhaseAndSBOM(t *testing.T) {
	digits := strings.Repeat("a", 64)
	image := &report.Image{ResolvedDigest: "sha256:" + digits, ManifestDigest: "sha256:" + digits}
	image.Public, image.PulledWith = true, "a b"
	uploaded := podWith(exited(upload, 0, string(report.Report{Image: image, Stored: &report.Stored{}}.Encode())))
	sbom := &statemsg.SBOM{
		Location:       "pvc://sboms/by-digest/east/team/nightly/sha256-" + digits + ".cdx.json",
		Format:         string(kusari.FormatCycloneDX),
		ResolvedDigest: image.ResolvedDigest,
		ManifestDigest: image.ManifestDigest,
		Public:         true,
		PulledWith:     []string{"a", "b"},
	}
	jobTask := &task.Task{
		Owner:  output.Owner{Cluster: "east", Namespace: "team", Name: "nightly"},
		Output: output.Destination{Type: kusari.OutputPVC, Root: "sboms"},
		Format: kusari.FormatCycloneDX,
	}

	tests := []struct {
		name string
		job  *batchv1.Job
		pods []*corev1.Pod
		want statemsg.Job
	}{{
		name: "the upload succeeded",
		job:  completeJob,
		pods: uploaded,
		want: statemsg.Job{Phase: statemsg.JobSucceeded, SBOM: sbom},
	}, {
		name: "a sidecar outlives the upload",
		job:  activeJob,
		pods: uploaded,
		want: statemsg.Job{Phase: statemsg.JobSucceeded, SBOM: sbom},
	}, {
		name: "a pod failed and the Job will retry",
		job:  activeJob,
		pods: podWith(exited(scan, report.ExitTransient, encode(report.Transient(stocktake.ReasonNotFound, "404")))),
		want: statemsg.Job{Phase: statemsg.JobStarted},
	}, {
		name: "the pod was deleted with its report",
		job:  completeJob,
		want: statemsg.Job{Phase: statemsg.JobLost},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(&tt.want, Read(tt.job, jobTask, tt.pods)); diff != "" {
				t.Errorf("message (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAFailedJobHasAReasonACauseAndAFix(t *testing.T) {
	notFound := report.Permanent(stocktake.ReasonNotFound, "no such tag")
	stoppedJob := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Annotations: map[string]string{StopReasonAnnotation: `{"reason":"PodNotStarted","message":"quota"}`},
	}}

	tests := []struct {
		name string
		// job is failedJob by default.
		job  *batchv1.Job
		pods []*corev1.Pod
		task task.Task

		wantReason  stocktake.Reason
		wantMessage string
	}{{
		name:        "a reported failure",
		pods:        scannerReported(notFound),
		wantReason:  stocktake.ReasonNotFound,
		wantMessage: "no such tag. " + fixes[stocktake.ReasonNotFound],
	}, {
		name:        "a denied pull lists the credential warnings",
		pods:        scannerReported(report.Permanent(stocktake.ReasonUnauthorized, "401")),
		task:        task.Task{CredentialWarnings: []string{"a secret is missing"}},
		wantReason:  stocktake.ReasonUnauthorized,
		wantMessage: "401; a secret is missing. " + fixes[stocktake.ReasonUnauthorized],
	}, {
		name:        "a reported fix replaces the default fix",
		pods:        scannerReported(report.Permanent(stocktake.ReasonImageTooLarge, "files").WithFix("Raise the flag.")),
		wantReason:  stocktake.ReasonImageTooLarge,
		wantMessage: "files. Raise the flag.",
	}, {
		name:        "a rate limit says that the registry is paused",
		pods:        scannerReported(report.Permanent(stocktake.ReasonRateLimited, "429")),
		wantReason:  stocktake.ReasonRateLimited,
		wantMessage: "429. The registry is paused. Credentials or a mirror raise its limit.",
	}, {
		name:        "an unreachable registry gets advice on reaching it",
		pods:        scannerReported(report.Transient(stocktake.ReasonRegistryUnavailable, "timeout")),
		wantReason:  stocktake.ReasonRegistryUnavailable,
		wantMessage: "timeout. Check that pods in the release namespace can reach it.",
	}, {
		name:        "a registry that was reached gets no such advice",
		pods:        scannerReported(report.Permanent(stocktake.ReasonRegistryUnavailable, "400")),
		wantReason:  stocktake.ReasonRegistryUnavailable,
		wantMessage: "400.",
	}, {
		name:        "an OOM kill below the maximum is retried with more memory",
		pods:        oomKilledAt("1Gi"),
		task:        task.Task{NextMemoryLimit: 2 << 30},
		wantReason:  stocktake.ReasonOOMKilled,
		wantMessage: "mikebom-scan ran out of memory at 1Gi. It is tried again with 2Gi.",
	}, {
		name:        "an OOM kill at the maximum names the limit",
		pods:        oomKilledAt("4Gi"),
		wantReason:  stocktake.ReasonOOMKilled,
		wantMessage: "mikebom-scan ran out of memory at 4Gi. Raise job.maxMemory.",
	}, {
		name:        "an eviction under node pressure",
		pods:        evictedPod("disk"),
		wantReason:  stocktake.ReasonEvicted,
		wantMessage: "the node evicted the pod: disk. " + fixes[stocktake.ReasonEvicted],
	}, {
		name:       "an eviction for exceeding the pod's storage limit",
		pods:       evictedPod(`Usage of EmptyDir volume "tmp" exceeds the limit "1Gi". `),
		wantReason: stocktake.ReasonImageTooLarge,
		wantMessage: `the pod outgrew its disk space: Usage of EmptyDir volume "tmp" exceeds the limit "1Gi". ` +
			fixes[stocktake.ReasonImageTooLarge],
	}, {
		name:        "a custom scanner's output is not read as a report",
		pods:        podWith(exited(pull, 0, ""), exited(scan, 2, encode(notFound))),
		wantReason:  stocktake.ReasonScannerFailed,
		wantMessage: "mikebom-scan exited with code 2: " + encode(notFound) + ".",
	}, {
		name:        "a custom scanner times out",
		pods:        podWith(exited(pull, 0, ""), exited(scan, exitTimedOut, "")),
		wantReason:  stocktake.ReasonTimedOut,
		wantMessage: "mikebom-scan exited with code 124: it printed nothing. " + fixes[stocktake.ReasonTimedOut],
	}, {
		name:        "a long log is cut at a word, so that no part of a URL is left",
		pods:        podWith(exited(scan, 1, "https://me:"+strings.Repeat("p", maxLogTail)+"@reg.test was  refused")),
		wantReason:  stocktake.ReasonScannerFailed,
		wantMessage: "mikebom-scan exited with code 1: was refused.",
	}, {
		name:        "the upload exits without a report",
		job:         completeJob,
		pods:        podWith(exited(upload, 0, "")),
		wantReason:  stocktake.ReasonUploadFailed,
		wantMessage: "output-upload ended without a report; check that --transfer-image is from this release.",
	}, {
		name:        "the pod was deleted at the Job's deadline",
		job:         finishedJob(batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded),
		wantReason:  stocktake.ReasonTimedOut,
		wantMessage: "the Job did not finish within 1m0s. " + fixes[stocktake.ReasonTimedOut],
	}, {
		name:        "the dispatcher stopped the Job",
		job:         stoppedJob,
		wantReason:  stocktake.ReasonPodNotStarted,
		wantMessage: "quota.",
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			job := tt.job
			if job == nil {
				job = failedJob
			}
			want := &statemsg.Job{
				Phase:           statemsg.JobFailed,
				Problem:         &condition.Problem{Reason: string(tt.wantReason), Message: tt.wantMessage},
				NextMemoryLimit: tt.task.NextMemoryLimit,
			}
			got := Read(job, &tt.task, tt.pods)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(statemsg.Job{}, "RateLimit")); diff != "" {
				t.Errorf("message (-want +got):\n%s", diff)
			}
		})
	}
}
