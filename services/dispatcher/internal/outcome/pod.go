package outcome

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

// exitTimedOut is how mikebom reports its own timeout.
const exitTimedOut = 124

// overOwnLimit matches kubelet's words for an eviction that is the pod's doing, not the node's.
var overOwnLimit = regexp.MustCompile(`(?i)usage of emptydir volume|ephemeral local storage usage exceeds|exceeded its local ephemeral storage limit`)

// steps returns the statuses of our containers, in the order that they run, without injected ones.
func steps(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.DeleteFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		return s.Name != jobspec.PullContainer && s.Name != jobspec.ScanContainer && s.Name != jobspec.UploadContainer
	})
}

// uploadEnd returns nil until the upload container has ended.
func uploadEnd(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == jobspec.UploadContainer {
			return status.State.Terminated
		}
	}
	return nil
}

// stored returns what the pod uploaded, and when. The location comes from the task, so that a
// report cannot name another scan's.
func stored(pod *corev1.Pod, t *task.Task) (*statemsg.SBOM, time.Time) {
	end := uploadEnd(pod)
	if end == nil || end.ExitCode != 0 {
		return nil, time.Time{}
	}
	said, err := report.Decode([]byte(end.Message))
	if err != nil || said.Image == nil || said.Stored == nil {
		return nil, time.Time{}
	}
	return &statemsg.SBOM{
		Location:       t.Output.Location(t.DigestPath(said.Image.ManifestDigest)),
		Format:         string(t.Format),
		Checksum:       said.Stored.Checksum,
		PackageCount:   said.Stored.PackageCount,
		ResolvedDigest: said.Image.ResolvedDigest,
		ManifestDigest: said.Image.ManifestDigest,
		Platform:       said.Image.Platform,
		Scanner:        t.Scanner,
	}, end.FinishedAt.Time
}

// failure returns nil for a pod that has not failed, and for one that was stopped from outside.
func failure(pod *corev1.Pod) *report.Failure {
	switch {
	case pod.Status.Reason == "Evicted" && overOwnLimit.MatchString(pod.Status.Message):
		return report.Permanent(stocktake.ReasonImageTooLarge, "the pod outgrew its disk space: %s", pod.Status.Message)
	case pod.Status.Reason == "Evicted":
		return report.Permanent(stocktake.ReasonEvicted, "the node evicted the pod: %s", pod.Status.Message)
	case pod.DeletionTimestamp != nil:
		return nil
	}
	for _, step := range steps(pod) {
		end := step.State.Terminated
		switch {
		case end == nil:
		case end.ExitCode != 0:
			return containerFailure(pod, step.Name, end)
		case step.Name == jobspec.UploadContainer:
			// Calling this a lost report would run the image again at once, and for ever.
			return report.Permanent(stocktake.ReasonUploadFailed, "%s ended without a report; check that --transfer-image is of this release", step.Name)
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return report.Permanent(stocktake.ReasonPodNotStarted, "the pod failed before its work: %s", cmp.Or(pod.Status.Message, pod.Status.Reason, "no cause was given"))
	}
	return nil
}

func containerFailure(pod *corev1.Pod, name string, end *corev1.ContainerStateTerminated) *report.Failure {
	// Under a very low limit, the runtime's own first process is what is killed.
	if end.Reason == "OOMKilled" || end.Reason == "StartError" && strings.Contains(end.Message, "OOM-killed") {
		return report.Permanent(stocktake.ReasonOOMKilled, "%s ran out of memory%s", name, memoryLimit(pod, name))
	}
	if said, err := report.Decode([]byte(end.Message)); err == nil && said.Failure != nil && !usersScanner(pod, name) {
		return said.Failure
	}
	reason := stocktake.ReasonScannerFailed
	switch {
	case end.Reason == "StartError":
		reason = stocktake.ReasonPodNotStarted
	case end.ExitCode == exitTimedOut:
		reason = stocktake.ReasonTimedOut
	case name == jobspec.UploadContainer:
		reason = stocktake.ReasonUploadFailed
	}
	// The message is the end of the log, where the cause usually is.
	const tail = 500
	last := strings.TrimSpace(end.Message[max(len(end.Message)-tail, 0):])
	if len(end.Message) > tail { // the cut may have fallen inside a URL, which could then not be redacted
		_, last, _ = strings.Cut(strings.Join(strings.Fields(last), " "), " ")
	}
	return report.Permanent(reason, "%s exited with code %d: %s", name, end.ExitCode, cmp.Or(last, "it printed nothing"))
}

// usersScanner reports whether the container runs mikebomImage, whose message is no report of ours.
func usersScanner(pod *corev1.Pod, name string) bool {
	return name == jobspec.ScanContainer && steps(pod)[0].Name == jobspec.PullContainer
}

func memoryLimit(pod *corev1.Pod, name string) string {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if limit := c.Resources.Limits.Memory(); c.Name == name && !limit.IsZero() {
			return " at " + limit.String()
		}
	}
	return ""
}
