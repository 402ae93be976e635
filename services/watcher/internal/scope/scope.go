// Package scope turns pods and pod templates into a scan's scope, which is the set of images that the scan
// covers. It does no I/O and reads no clock.
//
// Its input is the Objects that package informers caches. Resolve groups their containers by digest and
// platform into Image messages. Package watch publishes those, and the aggregator writes an ImageScan for each.
package scope

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

const (
	// endedPodMaxAge is how long after a pod has ended its images are still picked up. The watcher can be down
	// for this long without missing the image of a finished pod.
	endedPodMaxAge = 24 * time.Hour
	// maxOwnerDepth stops the search for a top-level owner when owner references form a cycle.
	maxOwnerDepth = 4
)

// Settings are the same for every scan.
type Settings struct {
	// ReleaseNamespace is where Stocktake's Jobs run. Their images are never in scope.
	ReleaseNamespace string
	// DefaultPlatform is used when neither a pod's node nor its node selector gives a platform.
	DefaultPlatform string
	// DigestWait is how long a pod has to report a digest before its image is scanned by tag.
	DigestWait time.Duration
	// GracePeriod is how long an image stays on the stream after its pods have gone. Its ImageScan keeps the
	// information afterwards, so the period only has to outlast an outage of the aggregator.
	GracePeriod time.Duration
}

// Cluster gives access to the objects in a scan's target namespaces.
type Cluster interface {
	// Objects returns the pods and workloads of the target's kinds.
	Objects() []*informers.Object
	// ReadsPods reports whether the target's kinds include Pod.
	ReadsPods() bool
	// OtherWorkloads returns the workloads of the kinds that the target does not include.
	OtherWorkloads() []*informers.Object
	// Owner returns the object that an owner reference names, or nil if the object is not known.
	Owner(namespace string, owner informers.Owner) *informers.Object
	// Namespace returns nil if the Namespace object is not known.
	Namespace(name string) *informers.Object
	// Platform returns a node's platform, or "" if it is not known.
	Platform(node string) string
	// Nodes returns the nodes, or none if they cannot be read.
	Nodes() []*informers.Object
}

// Scope is a scan's images at one moment.
type Scope struct {
	// Images is keyed by image key.
	Images map[string]*statemsg.Image
	// Unresolved counts the refs that have no image yet, because their pods have not reported a digest.
	Unresolved int32
	// UnresolvedSince is when the oldest of the unresolved refs began to wait.
	UnresolvedSince time.Time
	// NextChange is when a timer expires, so that the scope changes even if no pod does. It may be zero.
	NextChange time.Time

	// idle and overflow are the entries of the scan's WorkloadSlices.
	idle, overflow []stocktake.WorkloadImage
	// ended holds the images of the pods that ended recently, for MergePrevious.
	ended       usageByVariant
	gracePeriod time.Duration
	// resolver is kept for Runs.
	resolver *resolver
}

// Resolve finds the images in the target's pod templates, and in its running and pending pods. It ignores pods
// that ended before scanCreated.
func Resolve(settings Settings, target scanspec.Target, cluster Cluster, scanCreated, now time.Time) Scope {
	r := resolver{
		Settings:     settings,
		target:       target,
		cluster:      cluster,
		scanCreated:  scanCreated,
		now:          now,
		current:      usageByVariant{},
		ended:        usageByVariant{},
		waitingSince: map[string]time.Time{},
		excluded:     map[string]bool{},
		withPods:     sets.New[workloadKey](),
		lastPodAt:    map[workloadKey]time.Time{},
		runningRefs:  sets.New[string](),
		owners:       newOwners(cluster),
	}
	if target.EveryKind() {
		r.nodesPlatform = sharedPlatform(cluster.Nodes())
	}
	for _, object := range cluster.Objects() {
		workload := topOwner(cluster, object)
		r.owners.note(object, workload)
		if r.selectsObject(object) {
			r.addObject(object, workload)
		}
	}
	return r.result()
}

// resolver holds the state of one call of Resolve.
type resolver struct {
	Settings
	target           scanspec.Target
	cluster          Cluster
	scanCreated, now time.Time

	// pods holds the pods in scope.
	pods []*informers.Object
	// current holds the images that are in use, and ended holds the images of pods that ended recently.
	current, ended usageByVariant
	// waitingSince holds, for each ref without a digest, when its first pod began to wait.
	waitingSince map[string]time.Time
	nextChange   time.Time
	// excluded caches whether each ref matches spec.target.excludeImages.
	excluded map[string]bool
	// withPods holds the workloads that have a pod in scope.
	withPods sets.Set[workloadKey]
	// lastPodAt holds when each workload last had a pod, and runningRefs holds the refs of the long-running pods.
	lastPodAt   map[workloadKey]time.Time
	runningRefs sets.Set[string]
	// nodesPlatform is the platform of an idle workload's template that selects none. It may be empty.
	nodesPlatform string
	owners        owners
}

func (r *resolver) selectsObject(object *informers.Object) bool {
	isStocktakeJob := object.Namespace == r.ReleaseNamespace && object.Labels[stocktake.ScanUIDLabel] != ""
	return !isStocktakeJob && r.target.Selector.Matches(labels.Set(object.Labels))
}

func (r *resolver) selectsContainer(container *informers.Container) bool {
	excluded, cached := r.excluded[container.Image]
	if !cached {
		excluded = r.target.Exclude.Match(container.Image)
		r.excluded[container.Image] = excluded
	}
	return !excluded && !isPlaceholder(container)
}

// isPlaceholder reports whether something else fills in the container's image. A service mesh's webhook
// replaces "auto", and an operator or an OpenShift image stream replaces an empty image.
func isPlaceholder(container *informers.Container) bool {
	return container.ImageID == "" && (container.Image == "" || container.Image == "auto")
}

func (r *resolver) addObject(object *informers.Object, workload workloadKey) {
	nodePlatform := r.cluster.Platform(object.Node)
	if object.Kind == "Pod" {
		r.pods = append(r.pods, object)
	}
	if object.Kind == "Pod" && r.target.EveryKind() {
		r.notePod(object, workload)
	}

	for i := range object.Containers {
		container := &object.Containers[i]
		if !r.selectsContainer(container) {
			continue
		}
		image := r.variantOf(container, nodePlatform)
		user := workloadContainer{workloadKey: workload, container: container.Name}

		switch {
		case !object.EndedAt.IsZero():
			if wasPulled(object, container) || mayHaveStarted(object, container) {
				r.addEnded(image, object, user)
			}
		case r.waitsForDigest(container):
			r.addWaiting(container)
		default:
			r.addCurrent(image, object, user)
		}
	}
}

func (r *resolver) variantOf(container *informers.Container, nodePlatform string) variant {
	return variant{
		ref:       container.Image,
		imageID:   container.ImageID,
		platform:  cmp.Or(nodePlatform, container.Platform, r.DefaultPlatform),
		neverPull: container.NeverPull,
	}
}

// wasPulled treats an image volume as pulled once its pod has started, because it seldom gets an ImageID.
func wasPulled(pod *informers.Object, container *informers.Container) bool {
	return container.ImageID != "" || (container.IsVolume && pod.Started)
}

// mayHaveStarted reports whether a pod was deleted by force while its kubelet was starting the container.
func mayHaveStarted(pod *informers.Object, container *informers.Container) bool {
	return pod.ForceDeleted && pod.Node != "" && !container.Stuck
}

func (r *resolver) waitsForDigest(container *informers.Container) bool {
	return container.ImageID == "" && r.now.Before(container.WaitingSince.Add(r.DigestWait))
}

func (r *resolver) addEnded(image variant, pod *informers.Object, user workloadContainer) {
	if r.endedRecently(pod) {
		r.nextChange = schedule.Earliest(r.nextChange, pod.EndedAt.Add(endedPodMaxAge))
		r.ended.add(image, pod, user, pod.EndedAt)
	}
}

func (r *resolver) endedRecently(pod *informers.Object) bool {
	return !pod.EndedAt.Before(r.scanCreated) && r.now.Before(pod.EndedAt.Add(endedPodMaxAge))
}

func (r *resolver) addWaiting(container *informers.Container) {
	ref := container.Image
	r.waitingSince[ref] = schedule.Earliest(r.waitingSince[ref], container.WaitingSince.UTC())
	r.nextChange = schedule.Earliest(r.nextChange, container.WaitingSince.Add(r.DigestWait))
}

func (r *resolver) addCurrent(image variant, object *informers.Object, user workloadContainer) {
	r.current.add(image, object, user, object.CreationTimestamp.UTC())
	if object.Kind == "Pod" {
		r.withPods.Insert(user.workloadKey)
	}
}

func (r *resolver) result() Scope {
	idle := r.addIdleWorkloads()
	scope := Scope{NextChange: r.nextChange, idle: idle, ended: r.ended, gracePeriod: r.GracePeriod, resolver: r}
	scope.Images, scope.overflow = r.current.toImages(r.cluster.ReadsPods())
	r.owners.fillScope(&scope)

	// A new replica of a ref that is already in scope does not count as unresolved, so scaling up publishes
	// nothing. If the replica reports another digest, that digest becomes a new image then.
	for image := range r.current {
		delete(r.waitingSince, image.ref)
	}
	for _, since := range r.waitingSince {
		scope.Unresolved++
		scope.UnresolvedSince = schedule.Earliest(scope.UnresolvedSince, since)
	}
	return scope
}

// topOwner follows controller references as far as they are known: from a pod to its ReplicaSet or Job, and on
// to the Deployment or CronJob. A static pod, whose owner is its Node, counts as a workload itself.
func topOwner(cluster Cluster, object *informers.Object) workloadKey {
	top := keyOf(object)
	for range maxOwnerDepth {
		if object == nil || object.Owner.Name == "" || object.Owner.Kind == "Node" {
			break
		}
		top.kind = object.Owner.Kind
		top.name = object.Owner.Name
		object = cluster.Owner(top.namespace, object.Owner)
	}
	return top
}
