// Package scope turns pods and templates into the images that a scan covers. It does no I/O and
// reads no clock.
package scope

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
)

// Settings are the installation's.
type Settings struct {
	// Namespace is where our own Jobs run.
	Namespace       string
	DefaultPlatform string
	DigestWait      time.Duration
	// Linger is how long an image whose pods have gone stays on the stream. Its ImageScan then takes
	// over, so this only has to outlast a pause of the aggregator.
	Linger time.Duration
	Kinds  podspec.Kinds
}

// Cluster is what is known of the target namespaces.
type Cluster interface {
	// Objects returns the pods and workloads of the target's kinds.
	Objects() []*feed.Object
	// ReadsPods reports whether Pod is one of those kinds.
	ReadsPods() bool
	// OtherWorkloads returns the workloads of all other kinds.
	OtherWorkloads() []*feed.Object
	// Owner returns the object that owner names, or nil if that is not known.
	Owner(namespace string, owner feed.Owner) *feed.Object
	// Platform returns a node's platform, or "" if that is not known.
	Platform(node string) string
}

// Scope is a scan's images at one moment.
type Scope struct {
	Images map[string]*statemsg.Image
	// Unresolved counts the refs that no image has yet, because their pods have reported no digest.
	Unresolved      int32
	UnresolvedSince time.Time
	// Changes is when the scope will differ even if no pod does. It may be zero.
	Changes time.Time
	// idle and overflow are as in a WorkloadSlice.
	idle, overflow []stocktake.WorkloadImage
	// ended holds what the pods that ended lately ran, for Carry.
	ended  uses
	linger time.Duration
}

// Resolve finds the images of the target's templates, and of its running and pending pods, for a
// scan made at created.
func Resolve(settings Settings, target scanspec.Target, cluster Cluster, created, now time.Time) Scope {
	r := resolver{
		Settings: settings, target: target, cluster: cluster, created: created, now: now,
		current: uses{}, ended: uses{}, waiting: map[string]time.Time{}, excluded: map[string]bool{}, active: sets.New[workloadKey](),
	}
	for _, object := range cluster.Objects() {
		if !r.selects(object) {
			continue
		}
		platform, workload := cluster.Platform(object.Node), topOwner(cluster, object)
		for _, container := range object.Containers {
			if r.includes(container) {
				container.Platform = cmp.Or(platform, container.Platform, settings.DefaultPlatform)
				r.note(object, container, workload)
			}
		}
	}
	return r.scope()
}

func (r *resolver) selects(object *feed.Object) bool {
	ours := object.Namespace == r.Namespace && object.Labels[stocktake.ScanUIDLabel] != ""
	return !ours && r.target.Selector.Matches(labels.Set(object.Labels))
}

func (r *resolver) includes(container feed.Container) bool {
	if _, judged := r.excluded[container.Image]; !judged {
		r.excluded[container.Image] = r.target.Exclude.Match(container.Image)
	}
	return !r.excluded[container.Image] && !placeholder(container)
}

// placeholder reports whether something else fills the image in: a mesh's webhook for "auto", and
// an operator or an image stream for none.
func placeholder(container feed.Container) bool {
	return container.ImageID == "" && (container.Image == "" || container.Image == "auto")
}

type resolver struct {
	Settings
	target         scanspec.Target
	cluster        Cluster
	created, now   time.Time
	current, ended uses
	// waiting holds, for each ref, when the longest wait for its digest began.
	waiting  map[string]time.Time
	changes  time.Time
	excluded map[string]bool
	// active holds the workloads that have a pod in scope.
	active sets.Set[workloadKey]
}

func (r *resolver) note(object *feed.Object, container feed.Container, workload workloadKey) {
	key := use{ref: container.Image, imageID: container.ImageID, platform: container.Platform, neverPull: container.NeverPull}
	user := user{workloadKey: workload, container: container.Name}
	switch deadline := container.Since.Add(r.DigestWait); {
	case !object.Ended.IsZero():
		pulled := container.ImageID != "" || container.Volume && object.Started
		if forgotten := object.Ended.Add(lookBack); pulled && !object.Ended.Before(r.created) && r.now.Before(forgotten) {
			r.changes = schedule.Earliest(r.changes, forgotten)
			r.ended.add(key, object, user, object.Ended)
		}
	case container.ImageID == "" && r.now.Before(deadline):
		r.waiting[key.ref] = schedule.Earliest(r.waiting[key.ref], container.Since.UTC())
		r.changes = schedule.Earliest(r.changes, deadline)
	default:
		r.current.add(key, object, user, object.CreationTimestamp.UTC())
		if object.Kind == "Pod" {
			r.active.Insert(workload)
		}
	}
}

func (r *resolver) scope() Scope {
	scope := Scope{Changes: r.changes, idle: r.idleWorkloads(), ended: r.ended, linger: r.Linger}
	scope.Images, scope.overflow = r.current.images(r.cluster.ReadsPods(), func(use) bool { return true })
	// More replicas of a known ref are not worth a message, unless they turn out to differ.
	for use := range r.current {
		delete(r.waiting, use.ref)
	}
	for _, since := range r.waiting {
		scope.Unresolved++
		scope.UnresolvedSince = schedule.Earliest(scope.UnresolvedSince, since)
	}
	return scope
}

// topOwner follows controllers as far as they are known: from a pod to its ReplicaSet or Job, and
// on to whatever made that.
func topOwner(cluster Cluster, start *feed.Object) workloadKey {
	top := workloadKey{Namespace: start.Namespace, Kind: start.Kind, Name: start.Name}
	// The bound is for owners that own each other.
	for object, depth := start, 0; object != nil && object.Owner.Name != "" && object.Owner.Kind != "Node" && depth < 4; depth++ {
		top.Kind, top.Name = object.Owner.Kind, object.Owner.Name
		object = cluster.Owner(start.Namespace, object.Owner)
	}
	return top
}
