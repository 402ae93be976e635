package plugin

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podstate"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
)

// RunEviction periodically evicts the cached credentials whose pod or lease has ended, or whose role no longer allows
// the pod. It runs until ctx is done.
func (p *Plugin) RunEviction(ctx context.Context, interval time.Duration) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		p.checkPods(ctx)
		if err := p.evictEndedLeases(ctx); err != nil && ctx.Err() == nil {
			p.Log.Error(err, "Failed to check the leases of cached credentials")
		}
	}, interval)
}

// checkPods also finds the pods for which the runtime sent no RemovePodSandbox event, such as force-deleted pods.
func (p *Plugin) checkPods(ctx context.Context) {
	for uid, ref := range p.Cache.pods() {
		pod, err := p.Pods.Get(ctx, ref.Namespace, ref.Name)
		if err != nil {
			p.Log.Error(err, "Failed to check the pod of a cached credential")
			continue
		}
		if !podstate.IsActive(pod, uid) {
			p.Cache.evict(func(entry cacheEntry) bool { return entry.Pod.UID == uid })
			continue
		}
		if err := p.evictDenied(ctx, pod); err != nil && ctx.Err() == nil {
			p.Log.Error(err, "Failed to check the role of a cached credential")
		}
	}
}

// evictDenied stops a restarted container from receiving a secret that its role no longer allows. A secret without a
// lease has no record, so the lease controller never sees it.
func (p *Plugin) evictDenied(ctx context.Context, pod *corev1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, vault.IssueTimeout)
	defer cancel()

	for _, key := range p.Cache.keysOf(pod.UID) {
		err := p.Vault.Authorize(ctx, key.role(), podstate.RecheckSubject(pod))
		if vault.IsDenied(err) {
			p.Cache.remove(key)
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// evictEndedLeases stops a restarted container from receiving a revoked credential for the rest of its original TTL.
func (p *Plugin) evictEndedLeases(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, vault.IssueTimeout)
	defer cancel()

	for _, id := range p.Cache.leaseIDs() {
		_, err := p.Vault.LeaseTTL(ctx, id)
		if errors.Is(err, vault.ErrExpired) {
			p.Cache.evict(func(entry cacheEntry) bool { return entry.leaseID() == id })
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}
