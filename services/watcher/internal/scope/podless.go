package scope

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

// notePod records what a pod says about whether its workload's template needs scanning.
func (r *resolver) notePod(pod *informers.Object, workload workloadKey) {
	lastSeen := pod.EndedAt
	if lastSeen.IsZero() {
		lastSeen = r.now
	}
	r.lastPodAt[workload] = latest(r.lastPodAt[workload], lastSeen)

	// A Job's pod does not count, or a CronJob's template would leave the scope and enter it again with every run.
	if pod.EndedAt.IsZero() && workload.kind != "Job" && workload.kind != "CronJob" {
		for i := range pod.Containers {
			r.runningRefs.Insert(pod.Containers[i].Image)
		}
	}
}

// scansTemplate reports whether an image in an idle workload's template is scanned, and not only listed. That is so
// for a target of every kind, unless a pod provides the image, or is about to. A second pull would then add nothing.
func (r *resolver) scansTemplate(object *informers.Object, workload workloadKey, ref string) bool {
	if !r.target.EveryKind() || r.runningRefs.Has(ref) {
		return false
	}
	// A DaemonSet without pods is usually meant for nodes that the cluster lacks, such as Windows nodes, so neither
	// its platform nor its registry can be assumed.
	if object.Kind == "DaemonSet" {
		return false
	}
	if object.Idle {
		return true
	}

	// The workload wants a pod. It may be new, or its pod may be being replaced.
	deadline := latest(object.CreationTimestamp.Time, r.lastPodAt[workload]).Add(r.DigestWait)
	if r.now.Before(deadline) {
		r.nextChange = schedule.Earliest(r.nextChange, deadline)
		return false
	}
	return true
}

// sharedPlatform returns the platform of the nodes, or "" if they have several. It skips a node that has none yet.
func sharedPlatform(nodes []*informers.Object) (shared string) {
	for _, node := range nodes {
		switch platform := informers.Platform(node.Labels); {
		case shared == "":
			shared = platform
		case platform != "" && platform != shared:
			return ""
		}
	}
	return shared
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
