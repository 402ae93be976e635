package outcome

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
)

// uploadReport returns the report of a pod that succeeded and when it was written, or nil.
func uploadReport(pod *corev1.Pod, isCheck bool) (*report.Report, time.Time) {
	terminated := uploadState(pod).Terminated
	if terminated == nil || terminated.ExitCode != 0 {
		return nil, time.Time{}
	}
	result, err := report.Decode([]byte(terminated.Message))
	stored := result.Image != nil && result.Stored != nil
	outdated := isCheck && result.Outdated != nil && *result.Outdated != report.Outdated{}
	if err != nil || (!stored && !outdated) {
		return nil, time.Time{}
	}
	return &result, terminated.FinishedAt.Time
}

func setSuccess(message *statemsg.Job, t *task.Task, result *report.Report) {
	message.Phase = statemsg.JobSucceeded
	switch check := message.Check; {
	case check == nil:
		message.SBOM = storedSBOM(t, result)
	case result.Outdated != nil:
		check.TagMovedTo = result.Outdated.TagMovedTo
		check.Lost = result.Outdated.Lost
		check.Unreadable = result.Outdated.Unreadable
	default:
		check.SBOM.ResolvedDigest = result.Image.ResolvedDigest
		check.SBOM.RefCollisions = result.Stored.RefCollisions
	}
}

// storedSBOM describes the result of a scan. The location is computed from the task, so a report cannot point to
// another scan's SBOM.
func storedSBOM(t *task.Task, result *report.Report) *statemsg.SBOM {
	sbom := &statemsg.SBOM{
		Location:       t.Location(result.Image.ManifestDigest, result.Stored),
		Format:         string(t.Format),
		Checksum:       result.Stored.Checksum,
		ContentHash:    result.Stored.ContentHash,
		PackageCount:   result.Stored.PackageCount,
		RefCollisions:  result.Stored.RefCollisions,
		ResolvedDigest: result.Image.ResolvedDigest,
		ManifestDigest: result.Image.ManifestDigest,
		Platform:       result.Image.Platform,
		Public:         result.Image.Public,
		Scanner:        t.Scanner,
	}
	sbom.PulledWith = slices.Collect(strings.FieldsSeq(result.Image.PulledWith))
	if result.Stored.Kept && t.Previous != nil {
		sbom.Checksum = t.Previous.Checksum
		sbom.PackageCount = t.Previous.PackageCount
		sbom.ContentHash = cmp.Or(sbom.ContentHash, t.Previous.ContentHash)
	}
	return sbom
}

// UploadingSince returns when the upload container of a running pod started, or the zero time if none is running.
func UploadingSince(pods []*corev1.Pod) time.Time {
	for _, pod := range pods {
		if running := uploadState(pod).Running; running != nil {
			return running.StartedAt.Time
		}
	}
	return time.Time{}
}
