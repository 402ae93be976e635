package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podstate"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
)

// getCredential returns the cached credential if it is still valid, and otherwise issues a new one.
func (p *Plugin) getCredential(
	key cacheKey, request credentialRequest, lookupTimeout time.Duration,
) (*vault.Credential, error) {
	credential := p.cachedCredential(key, lookupTimeout)
	if credential == nil {
		issued, err := p.issue(request)
		if err != nil {
			return nil, err
		}
		credential = issued
	}

	// A static secret that lacks a field fails here, so it is not cached and the next attempt sees a corrected secret.
	// A leased secret is cached even then, because every attempt would create another lease.
	if credential.LeaseID == "" {
		values := mapping.Values{}
		if err := values.Add(request.entry, credential.Secret); err != nil {
			return nil, err
		}
	}
	return credential, nil
}

// cachedCredential returns nil if no credential is cached, or if its lease has ended. It asks Vault only about a lease
// that would have ended without renewal. If Vault cannot be reached, the credential is assumed to be valid.
func (p *Plugin) cachedCredential(key cacheKey, lookupTimeout time.Duration) *vault.Credential {
	credential := p.Cache.get(key)
	if credential == nil || credential.LeaseID == "" || time.Now().Before(credential.Expires) {
		return credential
	}

	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	ttl, err := p.Vault.LeaseTTL(ctx, credential.LeaseID)
	if errors.Is(err, vault.ErrExpired) {
		return nil
	}

	renewed := *credential
	renewed.Expires = time.Now().Add(ttl)
	return &renewed
}

// issue authorizes the pod and reads a new credential. The pod's identity comes from the container runtime and the API
// server. The annotation is never trusted, because the pod's creator can forge it.
func (p *Plugin) issue(request credentialRequest) (*vault.Credential, error) {
	ctx, cancel := context.WithTimeout(context.Background(), vault.IssueTimeout)
	defer cancel()

	pod, err := p.Pods.Get(ctx, request.pod.Namespace, request.pod.Name)
	if err != nil {
		return nil, err
	}
	if err := p.verifyPod(pod, request); err != nil {
		return nil, err
	}
	if err := p.Vault.Authorize(ctx, request.entry.Role, podstate.Subject(pod, request.sandboxIPs...)); err != nil {
		return nil, err
	}
	return p.Vault.Issue(ctx, string(pod.UID), request.pod, request.entry.Source)
}

// verifyPod checks the request against the API server's pod, which is nil if it does not exist.
func (p *Plugin) verifyPod(pod *corev1.Pod, request credentialRequest) error {
	if !podstate.IsActive(pod, request.pod.UID) || pod.Spec.NodeName != p.NodeName {
		return fmt.Errorf("the API server has no unfinished pod %s/%s with the UID %s on this node",
			request.pod.Namespace, request.pod.Name, request.pod.UID)
	}

	serviceAccount := podstate.ServiceAccount(pod)
	if pod.Namespace != request.annotatedNamespace || serviceAccount != request.pod.ServiceAccount {
		return fmt.Errorf("the annotation %s is for the ServiceAccount %.63s/%.253s, and the pod has %s/%s",
			mapping.Annotation, request.annotatedNamespace, request.pod.ServiceAccount, pod.Namespace, serviceAccount)
	}
	return nil
}
