package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podlife"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
)

// Pods reads from the API server. A clientset would link every kind, and double the plugin's memory.
type Pods struct{ client rest.Interface }

// NewPods sends no request.
func NewPods(cluster *rest.Config) (Pods, error) {
	scheme, config := runtime.NewScheme(), rest.CopyConfig(cluster)
	if err := corev1.AddToScheme(scheme); err != nil {
		return Pods{}, err
	}
	config.APIPath, config.GroupVersion, config.QPS = "/api", &corev1.SchemeGroupVersion, -1
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	return Pods{client}, err
}

// Get returns nil if there is no such pod.
func (p Pods) Get(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	var pod corev1.Pod
	if err := p.client.Get().Namespace(namespace).Resource("pods").Name(name).Timeout(10 * time.Second).Do(ctx).Into(&pod); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the pod from the API server: %w", err)
	}
	return &pod, nil
}

// Sweep evicts, until ctx ends, the credentials of pods that ended without a word from the runtime, as force-deleted ones do,
// and those that Vault no longer knows.
func (p *Plugin) Sweep(ctx context.Context, every time.Duration) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for uid, named := range p.Cache.pods() {
			if pod, err := p.Pods.Get(ctx, named.Namespace, named.Name); err != nil {
				p.Log.Error(err, "Sweeping the cache")
			} else if !podlife.Lives(pod, uid) {
				p.Cache.evict(func(held item) bool { return held.Pod.UID == uid })
			}
		}
		if err := p.evictRevoked(ctx); err != nil && ctx.Err() == nil {
			p.Log.Error(err, "Sweeping the cache")
		}
	}, every)
}

// evictRevoked keeps a container that restarts from getting a revoked credential for the rest of its TTL.
func (p *Plugin) evictRevoked(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, vault.IssueTimeout)
	defer cancel()
	for _, id := range p.Cache.leases() {
		if _, err := p.Vault.Left(ctx, id); errors.Is(err, vault.ErrGone) {
			p.Cache.evict(func(held item) bool { return held.leaseID() == id })
		} else if err != nil {
			return err
		}
	}
	return nil
}
