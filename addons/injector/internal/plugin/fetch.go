package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	nri "github.com/containerd/nri/pkg/api"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
)

// failedFetchRetention is how long a failed fetch is remembered. It is longer than the kubelet's longest backoff.
const failedFetchRetention = 10 * time.Minute

// credentialRequest asks for one credential of one pod.
type credentialRequest struct {
	// pod comes from the container runtime, except for its ServiceAccount, which comes from the annotation.
	pod        vault.PodRef
	sandboxID  string
	sandboxIPs []string
	// annotatedNamespace is the namespace that the annotation names.
	annotatedNamespace string
	entry              mapping.Entry
}

// fetch is one attempt to get a credential. All containers of the pod share it. It continues in the background after
// they stop waiting, so the kubelet's next attempt finds the credential in the cache.
type fetch struct {
	started time.Time
	// previousErr is the error of the preceding fetch. If that fetch was slow, no container has reported its error.
	previousErr error

	// done is closed once credential and err are set.
	done       chan struct{}
	credential *vault.Credential
	err        error
}

func (f *fetch) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// wait measures the timeout from the start of the fetch. The runtime creates one container at a time, so waiting
// again for a fetch that is already late would delay every other container on the node.
func (f *fetch) wait(timeout time.Duration, path string) (*vault.Credential, error) {
	select {
	case <-f.done:
	case <-time.After(time.Until(f.started.Add(timeout))):
	}
	if f.isDone() {
		return f.credential, f.err
	}

	message := fmt.Sprintf("Vault or the API server has not answered for %s in %s; kubelet will try again",
		path, time.Since(f.started).Round(100*time.Millisecond))
	if f.previousErr != nil {
		message += ". The last try failed: " + f.previousErr.Error()
	}
	return nil, errors.New(message)
}

// responseTimeout returns how long the plugin may make the runtime wait. It is shorter than the runtime's timeout,
// after which the runtime would disconnect the plugin and start the container with its placeholders.
func responseTimeout(ctx context.Context) time.Duration {
	runtimeTimeout := nri.DefaultPluginRequestTimeout
	if deadline, ok := ctx.Deadline(); ok {
		runtimeTimeout = time.Until(deadline)
	}
	return runtimeTimeout * 3 / 4
}

// fetchValues fetches the credentials of the entries concurrently, and returns the values for their placeholders.
func (p *Plugin) fetchValues(
	ctx context.Context, sandbox *nri.PodSandbox, m *mapping.Mapping, entries []mapping.Entry,
) (mapping.Values, error) {
	timeout := responseTimeout(ctx)
	pod := vault.PodRef{
		Namespace:      sandbox.GetNamespace(),
		Name:           sandbox.GetName(),
		UID:            types.UID(sandbox.GetUid()),
		ServiceAccount: m.ServiceAccount,
	}

	fetches := make([]*fetch, len(entries))
	for i, entry := range entries {
		request := credentialRequest{
			pod:                pod,
			sandboxID:          sandbox.GetId(),
			sandboxIPs:         sandbox.GetIps(),
			annotatedNamespace: m.Namespace,
			entry:              entry,
		}
		fetches[i] = p.startOrJoinFetch(request, timeout/2)
	}

	values := mapping.Values{}
	for i, entry := range entries {
		credential, err := fetches[i].wait(timeout, entry.ReadPath())
		if err != nil {
			return nil, err
		}
		if err := values.Add(entry, credential.Secret); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// startOrJoinFetch returns the fetch that is in progress for the request, or starts a new one.
func (p *Plugin) startOrJoinFetch(request credentialRequest, lookupTimeout time.Duration) *fetch {
	p.mu.Lock()
	defer p.mu.Unlock()

	key := newCacheKey(request.pod.UID, request.entry)
	f := &fetch{started: time.Now(), done: make(chan struct{})}
	if previous := p.fetches[key]; previous != nil {
		if !previous.isDone() {
			return previous
		}
		f.previousErr = previous.err
	}

	if p.fetches == nil {
		p.fetches = map[cacheKey]*fetch{}
	}
	p.fetches[key] = f
	go p.runFetch(f, key, request, lookupTimeout)
	return f
}

func (p *Plugin) runFetch(f *fetch, key cacheKey, request credentialRequest, lookupTimeout time.Duration) {
	defer close(f.done)

	f.credential, f.err = p.getCredential(key, request, lookupTimeout)
	if f.err != nil {
		time.AfterFunc(failedFetchRetention, func() { p.removeFetch(key, f) })
		return
	}

	p.Cache.put(key, cacheEntry{Pod: request.pod, SandboxID: request.sandboxID, Credential: f.credential})
	p.removeFetch(key, f)
}

// removeFetch forgets a fetch, unless a newer one has replaced it.
func (p *Plugin) removeFetch(key cacheKey, f *fetch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fetches[key] == f {
		delete(p.fetches, key)
	}
}
