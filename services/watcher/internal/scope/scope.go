// Package scope turns pods into the images that a scan covers. It does no I/O and reads no clock.
package scope

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/internal/imageref"
	"github.com/stocktake-k8s/stocktake/internal/names"
	"github.com/stocktake-k8s/stocktake/internal/redact"
	"github.com/stocktake-k8s/stocktake/internal/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
)

// Bounds that keep an image within one message, one object and one environment variable.
const (
	maxRefs      = 200
	maxRefLength = 512
	maxWorkloads = 500
)

// Settings are the installation's.
type Settings struct {
	// Namespace is where our own Jobs run.
	Namespace       string
	DefaultPlatform string
	DigestWait      time.Duration
}

// Cluster is what is known of the target namespaces.
type Cluster interface {
	Pods() []*feed.Object
	// Owner returns the object that owner names, or nil if that is not known.
	Owner(namespace string, owner feed.Owner) *feed.Object
	// Platform returns a node's platform, or "" if that is not known.
	Platform(node string) string
}

// Scope is a scan's images at one moment.
type Scope struct {
	Images map[string]*messages.Image
	// Unresolved counts the refs that no image has yet, because their pods have reported no digest.
	Unresolved      int32
	UnresolvedSince time.Time
	// Changes is when the scope will differ even if no pod does. It may be zero.
	Changes time.Time
	// ended holds what the pods that ended lately ran, for Carry.
	ended map[use]*users
}

// Resolve finds the images of the target's running and pending pods, for a scan made at created.
func Resolve(settings Settings, target scanspec.Target, cluster Cluster, created, now time.Time) Scope {
	r := resolver{Settings: settings, now: now, uses: map[use]*users{}, ended: map[use]*users{}, waiting: map[string]time.Time{}}
	for _, pod := range cluster.Pods() {
		ours := pod.Namespace == settings.Namespace && pod.Labels[stocktake.ScanUIDLabel] != ""
		if ours || !target.Selector.Matches(labels.Set(pod.Labels)) {
			continue
		}
		platform := cmp.Or(cluster.Platform(pod.Node), settings.DefaultPlatform)
		workload := topOwner(cluster, pod)
		for _, container := range pod.Containers {
			if pod.Ended.IsZero() {
				r.note(container, platform, workload, pod.CreationTimestamp.UTC())
			} else if container.ImageID != "" && pod.Ended.After(created) && now.Before(pod.Ended.Add(lookBack)) {
				r.changes = schedule.Earliest(r.changes, pod.Ended.Add(lookBack))
				add(r.ended, use{strings.TrimSpace(container.Image), container.ImageID, platform}, workload, pod.Ended)
			}
		}
	}
	return r.scope()
}

// use is what replicas have in common, so that each is parsed once.
type use struct{ ref, imageID, platform string }

type users struct {
	workloads map[messages.Workload]struct{}
	since     time.Time
}

type resolver struct {
	Settings
	now         time.Time
	uses, ended map[use]*users
	// waiting holds, for each ref, when the longest wait for its digest began.
	waiting map[string]time.Time
	changes time.Time
}

func (r *resolver) note(container feed.Container, platform string, workload messages.Workload, created time.Time) {
	ref := strings.TrimSpace(container.Image)
	if deadline := container.Since.Add(r.DigestWait); container.ImageID == "" && r.now.Before(deadline) {
		r.waiting[ref] = schedule.Earliest(r.waiting[ref], container.Since.UTC())
		r.changes = schedule.Earliest(r.changes, deadline)
		return
	}
	add(r.uses, use{ref: ref, imageID: container.ImageID, platform: platform}, workload, created)
}

func add(uses map[use]*users, key use, workload messages.Workload, since time.Time) {
	if uses[key] == nil {
		uses[key] = &users{workloads: map[messages.Workload]struct{}{}}
	}
	uses[key].workloads[workload] = struct{}{}
	uses[key].since = schedule.Earliest(uses[key].since, since)
}

func (r *resolver) scope() Scope {
	scope := Scope{Images: merge(r.uses, func(use) bool { return true }), Changes: r.changes, ended: r.ended}
	// More replicas of a known ref are not worth a message, unless they turn out to differ.
	for use := range r.uses {
		delete(r.waiting, use.ref)
	}
	for _, since := range r.waiting {
		scope.Unresolved++
		scope.UnresolvedSince = schedule.Earliest(scope.UnresolvedSince, since)
	}
	return scope
}

// merge joins the wanted uses that share a key.
func merge(uses map[use]*users, wanted func(use) bool) map[string]*messages.Image {
	images := map[string]*messages.Image{}
	for use, users := range uses {
		if !wanted(use) {
			continue
		}
		found := identify(use)
		image := cmp.Or(images[found.Key], &messages.Image{Key: found.Key, Digest: found.Digest, Platform: use.platform, Problem: found.Problem})
		image.Refs = append(image.Refs, found.Refs...)
		image.Workloads = slices.AppendSeq(image.Workloads, maps.Keys(users.workloads))
		image.Since = schedule.Earliest(image.Since, users.since)
		images[image.Key] = image
	}
	for _, image := range images {
		slices.Sort(image.Refs)
		image.Refs = head(slices.Compact(image.Refs), maxRefs)
		slices.SortFunc(image.Workloads, func(a, b messages.Workload) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
		})
		image.Workloads = slices.Compact(image.Workloads)
		image.WorkloadCount = int32(len(image.Workloads))
		image.Workloads = head(image.Workloads, maxWorkloads)
	}
	return images
}

// identify keys a use by its reported digest, else by its pinned one, else by its normalised ref.
func identify(u use) messages.Image {
	ref, err := imageref.Parse(u.ref)
	if err != nil || len(u.ref) > maxRefLength {
		return messages.Image{
			Key:  names.Hash(u.ref, u.platform),
			Refs: []string{redact.Text(u.ref, maxRefLength)},
			Problem: &messages.Problem{
				Reason:  string(stocktake.ReasonNotPullable),
				Message: "that is not an image reference; correct the pod spec",
			},
		}
	}
	digest := cmp.Or(imageref.ParseImageID(u.imageID).Digest, ref.Digest)
	return messages.Image{Key: names.Hash(cmp.Or(digest, ref.String()), u.platform), Refs: []string{u.ref}, Digest: digest}
}

// topOwner follows controllers as far as they are known: from a pod to its ReplicaSet or Job, and
// on to whatever made that.
func topOwner(cluster Cluster, pod *feed.Object) messages.Workload {
	top := messages.Workload{Namespace: pod.Namespace, Kind: "Pod", Name: pod.Name}
	// The bound is for owners that own each other.
	for object, depth := pod, 0; object != nil && object.Owner.Name != "" && object.Owner.Kind != "Node" && depth < 4; depth++ {
		top.Kind, top.Name = object.Owner.Kind, object.Owner.Name
		object = cluster.Owner(pod.Namespace, object.Owner)
	}
	return top
}

func head[T any](list []T, limit int) []T { return slices.Clip(list[:min(len(list), limit)]) }
