package feed

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// settle lets a burst of pod changes cost one pass over a scan's pods.
const settle = 100 * time.Millisecond

// Resources that feeds carry. Of all but pods and templates, only metadata is read.
var (
	Pods        = corev1.SchemeGroupVersion.WithResource("pods")
	Namespaces  = corev1.SchemeGroupVersion.WithResource("namespaces")
	Nodes       = corev1.SchemeGroupVersion.WithResource("nodes")
	ReplicaSets = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "replicasets"}
	Jobs        = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	CronJobs    = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "cronjobs"}
)

// Key identifies a feed. An empty Namespace means all of them.
type Key struct {
	Resource  schema.GroupVersionResource
	Namespace string
	// Templates is set to read the resource's pod templates.
	Templates *podspec.Kind
}

// Pool shares feeds between scans, and stops one when its last scan leaves. It is a controller's
// source: it queues a scan when one of its feeds changes.
type Pool struct {
	pods     corev1client.PodsGetter
	metadata metadata.Interface
	dynamic  dynamic.Interface

	mu sync.Mutex
	// ctx and queue are the controller's.
	ctx     context.Context
	queue   workqueue.TypedRateLimitingInterface[types.UID]
	running map[Key]*member
	keys    map[types.UID][]Key
	// narrowed holds, for a scan that reads only part of its feeds, those namespaces.
	narrowed map[types.UID][]string
}

type member struct {
	Feed
	stop  context.CancelFunc
	scans map[types.UID]struct{}
}

// NewPool returns a pool with no feeds.
func NewPool(config *rest.Config) (*Pool, error) {
	binary := rest.CopyConfig(config)
	binary.ContentType = runtime.ContentTypeProtobuf
	pods, err := corev1client.NewForConfig(binary)
	if err != nil {
		return nil, err
	}
	meta, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Pool{
		pods: pods, metadata: meta, dynamic: untyped,
		running: map[Key]*member{}, keys: map[types.UID][]Key{}, narrowed: map[types.UID][]string{},
	}, nil
}

// Start implements source.TypedSource.
func (p *Pool) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[types.UID]) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ctx, p.queue = ctx, queue
	return nil
}

// String names the source in logs.
func (p *Pool) String() string { return "pod feeds" }

// Subscribe makes keys the scan's only feeds, and returns their states.
func (p *Pool) Subscribe(uid types.UID, keys []Key) map[Key]State {
	p.mu.Lock()
	defer p.mu.Unlock()
	states := make(map[Key]State, len(keys))
	for _, key := range keys {
		if p.running[key] == nil {
			p.running[key] = p.start(key)
		}
		p.running[key].scans[uid] = struct{}{}
		states[key] = p.running[key].State()
	}
	for _, key := range p.keys[uid] {
		if _, kept := states[key]; kept || p.running[key] == nil {
			continue
		}
		if delete(p.running[key].scans, uid); len(p.running[key].scans) == 0 {
			p.running[key].stop()
			delete(p.running, key)
		}
	}
	if p.keys[uid] = slices.Clone(keys); len(keys) == 0 {
		delete(p.keys, uid)
		delete(p.narrowed, uid)
	}
	return states
}

// Interrupted reports whether one of the scan's feeds has lost its watch, and so may miss changes.
func (p *Pool) Interrupted(uid types.UID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.keys[uid], func(key Key) bool { return p.running[key].interrupted.Load() && p.running[key].State().Synced })
}

// Narrow queues the scan only for changes in these sorted namespaces, or with nil in any. Call it
// before reading the objects.
func (p *Pool) Narrow(uid types.UID, namespaces []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.narrowed[uid] = namespaces
}

func (p *Pool) start(key Key) *member {
	ctx, stop := context.WithCancel(p.ctx)
	m := &member{stop: stop, scans: map[types.UID]struct{}{}}
	m.changed = func(namespace string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		for uid := range m.scans {
			if _, read := slices.BinarySearch(p.narrowed[uid], namespace); read || namespace == "" || p.narrowed[uid] == nil {
				p.queue.AddAfter(uid, settle)
			}
		}
	}
	switch {
	case key.Templates != nil:
		m.compact = func(item any) *Object { return FromWorkload(key.Templates, item.(*unstructured.Unstructured)) }
		go m.run(ctx, listWatch(p.dynamic.Resource(key.Resource).Namespace(key.Namespace)), &unstructured.Unstructured{})
	case key.Resource == Pods:
		m.compact = func(item any) *Object {
			pod := item.(*corev1.Pod)
			return fromPod(pod, m.State().Get(pod.Namespace, pod.Name))
		}
		m.deleted = cache.NewIndexer(func(item any) (string, error) { return fmt.Sprintf("%p", item), nil }, maps.Clone(byNamespace))
		go m.run(ctx, listWatch(p.pods.Pods(key.Namespace)), &corev1.Pod{})
	default:
		m.compact = func(item any) *Object {
			object := fromMeta(item.(metav1.Object))
			if key.Resource == ReplicaSets {
				object.Kind = "ReplicaSet"
			}
			return object
		}
		go m.run(ctx, listWatch(p.metadata.Resource(key.Resource).Namespace(key.Namespace)), &metav1.PartialObjectMetadata{})
	}
	return m
}

type resource[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func listWatch[List runtime.Object](client resource[List]) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: client.Watch,
	}
}
