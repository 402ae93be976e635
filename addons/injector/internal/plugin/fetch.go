package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	nri "github.com/containerd/nri/pkg/api"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podlife"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
)

// flight is one attempt to get a credential, which all of a pod's containers share. It goes on after
// they have stopped waiting, so that kubelet's next try finds its result in the cache.
type flight struct {
	started    time.Time
	done       chan struct{}
	credential *vault.Credential
	err        error
	// earlier is why the flight before failed, which no container hears of if that took longer than it could wait.
	earlier error
}

// remembered is how long a failed flight is kept, which is longer than kubelet ever waits to try again.
const remembered = 10 * time.Minute

func (f *flight) landed() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (f *flight) late(path string) error {
	text := fmt.Sprintf("Vault or the API server has not answered for %s in %s; kubelet will try again", path, time.Since(f.started).Round(100*time.Millisecond))
	if f.earlier != nil {
		text += ". The last try failed: " + f.earlier.Error()
	}
	return errors.New(text)
}

// patience is how long the runtime can be kept waiting. At its own timeout it would drop the
// plugin, and start the container as it is.
func patience(ctx context.Context) time.Duration {
	limit := nri.DefaultPluginRequestTimeout
	if deadline, ok := ctx.Deadline(); ok {
		limit = time.Until(deadline)
	}
	return limit * 3 / 4
}

func (p *Plugin) values(ctx context.Context, sandbox *nri.PodSandbox, m *mapping.Mapping, entries []mapping.Entry) (mapping.Values, error) {
	wait, values := patience(ctx), mapping.Values{}
	pod := vault.Pod{Namespace: sandbox.GetNamespace(), Name: sandbox.GetName(), UID: types.UID(sandbox.GetUid()), ServiceAccount: m.ServiceAccount}
	var flights []*flight
	for _, entry := range entries {
		flights = append(flights, p.board(item{slot: slotOf(pod.UID, entry), Pod: pod, Sandbox: sandbox.GetId()}, m, entry, wait))
	}
	for i, f := range flights {
		// The runtime creates one container at a time, so a flight that is already late is not waited for again.
		select {
		case <-f.done:
		case <-time.After(time.Until(f.started.Add(wait))):
		}
		if !f.landed() {
			return nil, f.late(entries[i].ReadPath())
		} else if f.err != nil {
			return nil, f.err
		} else if err := values.Add(entries[i], f.credential.Secret); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// board returns the flight that is under way for an item, or a new one.
func (p *Plugin) board(wanted item, m *mapping.Mapping, entry mapping.Entry, wait time.Duration) *flight {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := &flight{started: time.Now(), done: make(chan struct{})}
	switch last := p.flights[wanted.slot]; {
	case p.flights == nil:
		p.flights = map[slot]*flight{}
	case last != nil && last.landed():
		f.earlier = last.err
	case last != nil:
		return last
	}
	p.flights[wanted.slot] = f
	go func() {
		if f.credential = p.reusable(wanted.slot, wait/2); f.credential == nil {
			f.credential, f.err = p.issue(wanted.Pod, m, entry.Source)
		}
		// A secret that lacks a field is read again, in case it was mended, unless each read would leave a lease.
		if f.err == nil && f.credential.LeaseID == "" {
			f.err = mapping.Values{}.Add(entry, f.credential.Secret)
		}
		if wanted.Credential = f.credential; f.err == nil {
			p.Cache.put(wanted)
			p.forget(wanted.slot, f)
		} else {
			time.AfterFunc(remembered, func() { p.forget(wanted.slot, f) })
		}
		close(f.done)
	}()
	return f
}

func (p *Plugin) forget(at slot, f *flight) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flights[at] == f {
		delete(p.flights, at)
	}
}

// reusable asks Vault only about a lease that would have ended without renewal. If Vault cannot say, it is used.
func (p *Plugin) reusable(at slot, wait time.Duration) *vault.Credential {
	credential := p.Cache.get(at)
	if credential == nil || credential.LeaseID == "" || time.Now().Before(credential.Expires) {
		return credential
	}
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	left, err := p.Vault.Left(ctx, credential.LeaseID)
	if errors.Is(err, vault.ErrGone) {
		return nil
	}
	renewed := *credential
	renewed.Expires = time.Now().Add(left)
	return &renewed
}

// issue believes the runtime and the API server about who is asking, and the annotation about nothing.
func (p *Plugin) issue(asking vault.Pod, m *mapping.Mapping, source mapping.Source) (*vault.Credential, error) {
	ctx, cancel := context.WithTimeout(context.Background(), vault.IssueTimeout)
	defer cancel()
	pod, err := p.Pods.Get(ctx, asking.Namespace, asking.Name)
	switch {
	case err != nil:
		return nil, err
	case !podlife.Lives(pod, asking.UID) || pod.Spec.NodeName != p.Node:
		return nil, fmt.Errorf("the API server has no unfinished pod %s/%s with the UID %s on this node", asking.Namespace, asking.Name, asking.UID)
	case pod.Namespace != m.Namespace || podlife.Account(pod) != m.ServiceAccount:
		return nil, fmt.Errorf("the annotation %s is for the ServiceAccount %.63s/%.253s, and the pod has %s/%s",
			mapping.Annotation, m.Namespace, m.ServiceAccount, pod.Namespace, podlife.Account(pod))
	}
	if err := p.Vault.Authorize(ctx, source.Role, pod.Namespace, podlife.Account(pod)); err != nil {
		return nil, err
	}
	return p.Vault.Issue(ctx, string(pod.UID), asking, source)
}
