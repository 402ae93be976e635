package informers

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// debounce delays a reconcile, so that a burst of pod changes causes only one.
const debounce = 100 * time.Millisecond

// The resources that the watcher treats specially.
var (
	Pods        = corev1.SchemeGroupVersion.WithResource("pods")
	Namespaces  = corev1.SchemeGroupVersion.WithResource("namespaces")
	Nodes       = corev1.SchemeGroupVersion.WithResource("nodes")
	ReplicaSets = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "replicasets"}
	Jobs        = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	CronJobs    = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "cronjobs"}
)

// Key identifies an informer.
type Key struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all namespaces. For Namespaces, it names the only object to read.
	Namespace string
	// Templates says where the resource's pod templates are. If it is nil, the informer reads only metadata,
	// unless the resource is Pods.
	Templates *podspec.Kind
}

// Pool shares informers between scans, and stops an informer when its last scan unsubscribes. A Pool is also
// a controller's event source: it queues a scan when one of the scan's informers sees a change.
type Pool struct {
	clients   clients
	ownerKeys OwnerKeys

	mu sync.Mutex
	// ctx and queue are the controller's, from Start.
	ctx           context.Context
	queue         workqueue.TypedRateLimitingInterface[types.UID]
	running       map[Key]*sharedInformer
	subscriptions map[types.UID][]Key
	// namespaceFilters holds the namespaces that FilterNamespaces last set for each scan.
	namespaceFilters map[types.UID][]string
	backlogs         map[types.UID]backlog
}

type sharedInformer struct {
	informer
	stop        context.CancelFunc
	subscribers map[types.UID]struct{}
}

// NewPool returns a pool with no informers.
func NewPool(config *rest.Config, ownerKeys OwnerKeys) (*Pool, error) {
	clients, err := newClients(config)
	if err != nil {
		return nil, err
	}
	return &Pool{
		clients:          clients,
		ownerKeys:        ownerKeys,
		running:          map[Key]*sharedInformer{},
		subscriptions:    map[types.UID][]Key{},
		namespaceFilters: map[types.UID][]string{},
		backlogs:         map[types.UID]backlog{},
	}, nil
}

// Start implements source.TypedSource.
func (p *Pool) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[types.UID]) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ctx = ctx
	p.queue = queue
	return nil
}

// String names the event source in logs.
func (p *Pool) String() string { return "pod and workload informers" }

// Subscribe replaces the set of informers that a scan uses, and returns their states.
func (p *Pool) Subscribe(uid types.UID, keys []Key) map[Key]State {
	p.mu.Lock()
	defer p.mu.Unlock()

	waiting := p.backlogs[uid]
	p.backlogs[uid] = backlog{reading: cmp.Or(waiting.reading, waiting.queued)}
	states := make(map[Key]State, len(keys))
	for _, key := range keys {
		if p.running[key] == nil {
			p.running[key] = p.startInformer(key)
		}
		p.running[key].subscribers[uid] = struct{}{}
		states[key] = p.running[key].state()
	}

	for _, key := range p.subscriptions[uid] {
		if _, stillUsed := states[key]; !stillUsed {
			p.release(uid, key)
		}
	}
	p.subscriptions[uid] = slices.Clone(keys)
	return states
}

// Unsubscribe releases all the informers that a scan uses.
func (p *Pool) Unsubscribe(uid types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range p.subscriptions[uid] {
		p.release(uid, key)
	}
	delete(p.subscriptions, uid)
	delete(p.namespaceFilters, uid)
	delete(p.backlogs, uid)
}

// release removes a scan from an informer's subscribers, and stops an unused informer. The caller holds mu.
func (p *Pool) release(uid types.UID, key Key) {
	shared := p.running[key]
	if shared == nil {
		return
	}
	delete(shared.subscribers, uid)
	if len(shared.subscribers) == 0 {
		shared.stop()
		delete(p.running, key)
	}
}

// Interrupted reports whether one of a scan's synced informers has lost its watch, and so may miss changes.
func (p *Pool) Interrupted(uid types.UID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.subscriptions[uid], func(key Key) bool {
		shared := p.running[key]
		return shared.interrupted.Load() && shared.state().Synced
	})
}

// FilterNamespaces makes the pool queue a scan only for changes in the given namespaces, which must be sorted.
// A nil list removes the filter. Call it before reading the objects, so that no change is missed.
func (p *Pool) FilterNamespaces(uid types.UID, namespaces []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.namespaceFilters[uid] = namespaces
}

func (p *Pool) startInformer(key Key) *sharedInformer {
	ctx, stop := context.WithCancel(p.ctx)
	shared := &sharedInformer{stop: stop, subscribers: map[types.UID]struct{}{}}
	shared.onChange = func(namespace string) { p.queueSubscribers(shared, namespace) }
	shared.start(ctx, p.clients, key, p.ownerKeys)
	return shared
}

func (p *Pool) queueSubscribers(shared *sharedInformer, namespace string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for uid := range shared.subscribers {
		filter := p.namespaceFilters[uid]
		_, inFilter := slices.BinarySearch(filter, namespace)
		if filter == nil || inFilter || namespace == metav1.NamespaceAll {
			waiting := p.backlogs[uid]
			waiting.queued = cmp.Or(waiting.queued, time.Now())
			p.backlogs[uid] = waiting
			p.queue.AddAfter(uid, debounce)
		}
	}
}
