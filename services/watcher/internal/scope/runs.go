package scope

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

const (
	// informerLag is how long a new pod waits for its namespace and its owner, which other informers report.
	informerLag = 3 * time.Second
	// statusLag is how long a container may have run before its kubelet reported it.
	statusLag = 10 * time.Second
)

// Runs is what the pods in a scan's scope run and have run, for the history.
type Runs struct {
	// Live holds the runs of the pods that have not ended.
	Live map[journal.Run]LiveRun
	// Ended holds the runs of the pods that ended recently, with their owners.
	Ended map[EndedRun]string
	// Containers holds the containers of the pods that have not ended, whether they have started or not.
	Containers sets.Set[journal.Container]
	// DeferredSince is when the oldest pod was created that has been left for a later call. RetryAt is when that is due.
	DeferredSince, RetryAt time.Time

	memory memory
}

// LiveRun describes a run that has not ended.
type LiveRun struct {
	// Since is when the first of its pods started the container.
	Since time.Time
	Owner string
	// HasWorkload is false if the workload's own object is not known, so that the Owner cannot have come from it.
	HasWorkload bool
}

// EndedRun is a run in one pod that has ended.
type EndedRun struct {
	journal.Run
	journal.Span
}

// memory holds what the pods refer to, because a pod can outlast its owner, its node and its namespace.
type memory struct {
	// workloads is keyed by a pod's direct owner.
	workloads  map[workloadKey]workloadKey
	platforms  map[string]string
	namespaces map[namespaceAt]journal.Namespace
}

// namespaceAt is a namespace as of a pod's creation, since a later namespace can have the same name.
type namespaceAt struct {
	name string
	time int64
}

// Runs returns the runs of the pods from which the scope was resolved. previous may be the zero value.
func (s *Scope) Runs(scan journal.Scan, previous *Runs) *Runs {
	f := runFinder{resolver: s.resolver, scan: scan, previous: previous.memory, images: map[variant]journal.Image{}}
	f.Runs = &Runs{
		Live:       make(map[journal.Run]LiveRun, len(previous.Live)),
		Ended:      make(map[EndedRun]string, len(previous.Ended)),
		Containers: sets.New[journal.Container](),
		memory: memory{
			workloads:  map[workloadKey]workloadKey{},
			platforms:  map[string]string{},
			namespaces: map[namespaceAt]journal.Namespace{},
		},
	}
	for _, pod := range f.pods {
		if pod.EndedAt.IsZero() || f.endedRecently(pod) {
			f.addPod(pod)
		}
	}
	return f.Runs
}

type runFinder struct {
	*resolver
	*Runs
	scan     journal.Scan
	previous memory
	images   map[variant]journal.Image
}

func (f *runFinder) addPod(pod *informers.Object) {
	namespace, hasNamespace := f.namespaceOf(pod)
	workload, hasOwner := f.workloadOf(pod)
	created := pod.CreationTimestamp.UTC()
	if retryAt := created.Add(informerLag); (!hasNamespace || !hasOwner) && f.now.Before(retryAt) {
		f.DeferredSince = schedule.Earliest(f.DeferredSince, created)
		f.RetryAt = schedule.Earliest(f.RetryAt, retryAt)
		return
	}

	platform := cmp.Or(f.cluster.Platform(pod.Node), f.previous.platforms[pod.Node])
	f.memory.platforms[pod.Node] = platform
	for i := range pod.Containers {
		container := &pod.Containers[i]
		if !f.selectsContainer(container) {
			continue
		}
		identity := journal.Container{
			Scan: f.scan, Namespace: namespace, Kind: workload.kind, Workload: workload.name, Name: container.Name,
		}
		if pod.EndedAt.IsZero() {
			f.addLive(identity, pod, container, f.variantOf(container, platform))
		} else {
			f.addEndedRun(identity, pod, container, f.variantOf(container, platform))
		}
	}
}

func (f *runFinder) addLive(identity journal.Container, pod *informers.Object, c *informers.Container, v variant) {
	f.Containers.Insert(identity)
	if !wasPulled(pod, c) {
		return
	}
	run := journal.Run{Container: identity, Image: f.imageOf(v)}
	live, known := f.Live[run]
	if !known {
		live.Owner, live.HasWorkload = f.owners.of(workloadOfRun(&run))
	}
	live.Since = schedule.Earliest(live.Since, f.startOf(pod, c))
	f.Live[run] = live
}

func (f *runFinder) addEndedRun(identity journal.Container, pod *informers.Object, c *informers.Container, v variant) {
	span := journal.Span{From: f.startOf(pod, c), To: schedule.Earliest(pod.EndedAt, f.now)}
	if !wasPulled(pod, c) {
		if !mayHaveStarted(pod, c) {
			return
		}
		span.From = latest(pod.CreationTimestamp.UTC(), span.To.Add(-statusLag))
	}
	span.From = schedule.Earliest(span.From, span.To)

	run := journal.Run{Container: identity, Image: f.imageOf(v)}
	f.Ended[EndedRun{Run: run, Span: span}], _ = f.owners.of(workloadOfRun(&run))
}

func workloadOfRun(run *journal.Run) workloadKey {
	return workloadKey{namespace: run.Namespace.Name, kind: run.Kind, name: run.Workload}
}

// startOf corrects for the node's clock, as far as it can.
func (f *runFinder) startOf(pod *informers.Object, container *informers.Container) time.Time {
	started := container.StartedAt
	if container.IsVolume {
		for i := range pod.Containers {
			started = schedule.Earliest(started, pod.Containers[i].StartedAt)
		}
	}
	return schedule.Earliest(latest(started, pod.CreationTimestamp.UTC()), f.now)
}

func (f *runFinder) imageOf(v variant) journal.Image {
	image, known := f.images[v]
	if !known {
		full := newImage(v)
		image = journal.Image{Key: full.Key, Ref: full.Refs[0], Digest: full.Digest, Platform: full.Platform}
		f.images[v] = image
	}
	return image
}

// namespaceOf returns a namespace without a UID, and false, if the pod's Namespace object has never been seen.
func (f *runFinder) namespaceOf(pod *informers.Object) (journal.Namespace, bool) {
	key := namespaceAt{name: pod.Namespace, time: pod.CreationTimestamp.Unix()}
	namespace, known := f.previous.namespaces[key]
	object := f.cluster.Namespace(pod.Namespace)
	// The informers are independent, so either of the two objects can be from an earlier namespace with that name.
	mayBeInIt := object != nil && !pod.CreationTimestamp.Before(&object.CreationTimestamp)
	isSettled := known && !pod.EndedAt.IsZero()
	if mayBeInIt && !isSettled {
		namespace, known = journal.Namespace{Name: object.Name, UID: object.UID}, true
	}
	if !known {
		return journal.Namespace{Name: pod.Namespace}, false
	}
	f.memory.namespaces[key] = namespace
	return namespace, true
}

// workloadOf returns the pod's direct owner, and false, if that is a ReplicaSet or a Job that has never been seen.
func (f *runFinder) workloadOf(pod *informers.Object) (workloadKey, bool) {
	workload := topOwner(f.cluster, pod)
	if pod.Owner.Kind != "ReplicaSet" && pod.Owner.Kind != "Job" {
		return workload, true
	}
	direct := workloadKey{namespace: pod.Namespace, kind: pod.Owner.Kind, name: pod.Owner.Name}
	if f.cluster.Owner(pod.Namespace, pod.Owner) == nil {
		var known bool
		if workload, known = f.previous.workloads[direct]; !known {
			return direct, false
		}
	}
	f.memory.workloads[direct] = workload
	return workload, true
}
