package outcome

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

const (
	// exitTimedOut is the exit code with which mikebom reports that it timed out.
	exitTimedOut = 124
	// maxLogTail is how many bytes of a container's log go into a failure's message.
	maxLogTail = 500
)

// storageLimitEviction matches kubelet's messages for a pod that exceeded its ephemeral storage limit,
// as opposed to a pod that was evicted under node pressure.
var storageLimitEviction = regexp.MustCompile(
	`(?i)usage of emptydir volume|ephemeral local storage usage exceeds|exceeded its local ephemeral storage limit`)

// jobContainers returns the statuses of the containers that jobspec defines, in the order in which they run.
// It leaves out injected containers.
func jobContainers(pod *corev1.Pod) []corev1.ContainerStatus {
	all := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	return slices.DeleteFunc(all, func(s corev1.ContainerStatus) bool {
		return s.Name != jobspec.PullContainer && s.Name != jobspec.ScanContainer && s.Name != jobspec.UploadContainer
	})
}

func uploadState(pod *corev1.Pod) corev1.ContainerState {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == jobspec.UploadContainer {
			return status.State
		}
	}
	return corev1.ContainerState{}
}

// podFailure returns why a pod that uploaded no SBOM failed. It returns nil if the pod has not failed,
// or was stopped by being deleted.
func podFailure(pod *corev1.Pod) *report.Failure {
	evicted := pod.Status.Reason == "Evicted"
	switch {
	case evicted && storageLimitEviction.MatchString(pod.Status.Message):
		return report.Permanent(stocktake.ReasonImageTooLarge, "the pod outgrew its disk space: %s", pod.Status.Message)
	case evicted:
		return report.Permanent(stocktake.ReasonEvicted, "the node evicted the pod: %s", pod.Status.Message)
	case pod.DeletionTimestamp != nil:
		return nil
	}

	for _, container := range jobContainers(pod) {
		terminated := container.State.Terminated
		if terminated == nil {
			continue
		}
		if terminated.ExitCode != 0 {
			return containerFailure(pod, container.Name, terminated)
		}
		if container.Name == jobspec.UploadContainer {
			// Treating this as a lost report would rescan the image at once, in an endless loop.
			return report.Permanent(stocktake.ReasonUploadFailed,
				"%s ended without a report; check that --transfer-image is from this release", container.Name)
		}
	}

	if pod.Status.Phase == corev1.PodFailed {
		cause := cmp.Or(pod.Status.Message, pod.Status.Reason, "no cause was given")
		return report.Permanent(stocktake.ReasonPodNotStarted, "the pod failed before its containers ran: %s", cause)
	}
	return nil
}

func containerFailure(pod *corev1.Pod, name string, terminated *corev1.ContainerStateTerminated) *report.Failure {
	startError := terminated.Reason == "StartError"
	// Under a very low memory limit, the container runtime's init process is killed before the program starts.
	killedAtStart := startError && strings.Contains(terminated.Message, "OOM-killed")
	if terminated.Reason == "OOMKilled" || killedAtStart {
		return outOfMemory(pod, name)
	}

	// The termination message of a custom scanner is not trusted as a report.
	result, err := report.Decode([]byte(terminated.Message))
	if err == nil && result.Failure != nil && !isCustomScanner(pod, name) {
		return result.Failure
	}

	reason := stocktake.ReasonScannerFailed
	switch {
	case startError:
		reason = stocktake.ReasonPodNotStarted
	case terminated.ExitCode == exitTimedOut:
		reason = stocktake.ReasonTimedOut
	case name == jobspec.UploadContainer:
		reason = stocktake.ReasonUploadFailed
	}
	cause := cmp.Or(logTail(terminated.Message), "it printed nothing")
	return report.Permanent(reason, "%s exited with code %d: %s", name, terminated.ExitCode, cause)
}

// logTail returns the end of a container's log, where the cause of a failure usually is.
func logTail(log string) string {
	if len(log) <= maxLogTail {
		return strings.TrimSpace(log)
	}
	words := strings.Fields(log[len(log)-maxLogTail:])
	if len(words) == 0 {
		return ""
	}
	// Drop the first word. It may be the rest of a URL, whose password could then not be redacted.
	return strings.Join(words[1:], " ")
}

// isCustomScanner reports whether the container runs spec.mikebomImage. Only such a pod has a pull container.
func isCustomScanner(pod *corev1.Pod, name string) bool {
	return name == jobspec.ScanContainer && jobContainers(pod)[0].Name == jobspec.PullContainer
}

func outOfMemory(pod *corev1.Pod, name string) *report.Failure {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if limit := container.Resources.Limits.Memory(); container.Name == name && !limit.IsZero() {
			return report.Permanent(stocktake.ReasonOOMKilled, "%s ran out of memory at %s", name, limit)
		}
	}
	return report.Permanent(stocktake.ReasonOOMKilled, "%s ran out of memory", name)
}
