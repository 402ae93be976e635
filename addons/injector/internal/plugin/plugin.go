// Package plugin is the NRI plugin that replaces a container's placeholders with credentials from Vault, at the moment
// the container runtime creates the container.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	nri "github.com/containerd/nri/pkg/api"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// Plugin serves the container runtime of one node. Every exported field is required.
type Plugin struct {
	NodeName string
	Vault    *vault.Client
	Pods     PodClient
	Cache    *Cache
	Log      logr.Logger

	connected atomic.Bool

	mu sync.Mutex
	// fetches holds the fetches that are in progress or have recently failed.
	fetches map[cacheKey]*fetch
}

// malformedError reports that a pod's mapping annotation is missing or invalid.
type malformedError struct{ error }

// CreateContainer implements stub.CreateContainerInterface. An error stops the container from starting. The kubelet
// then shows the error in the pod's Events, and tries again.
func (p *Plugin) CreateContainer(
	ctx context.Context, pod *nri.PodSandbox, container *nri.Container,
) (*nri.ContainerAdjustment, []*nri.ContainerUpdate, error) {
	started := time.Now()
	log := p.Log.WithValues("pod", pod.GetNamespace()+"/"+pod.GetName(), "container", container.GetName())

	adjustment, err := p.adjust(ctx, pod, container)
	if err != nil {
		failures.WithLabelValues(failureReason(err)).Inc()
		log.Info("Refused a container", "cause", err.Error())
		// The error is not wrapped, because NRI treats context.DeadlineExceeded as a sign that the plugin has hung.
		return nil, nil, errors.New(mapping.PluginName + ": " + err.Error())
	}

	if adjustment != nil {
		substitutions.Inc()
		substitutionSeconds.Observe(time.Since(started).Seconds())
		log.Info("Substituted credentials", "took", time.Since(started).String())
	}
	return adjustment, nil, nil
}

// RemovePodSandbox implements stub.RemovePodInterface.
func (p *Plugin) RemovePodSandbox(_ context.Context, pod *nri.PodSandbox) error {
	// The sandbox ID must match too. If the pod's sandbox was recreated, the new one still needs the credentials.
	p.Cache.evict(func(entry cacheEntry) bool {
		return entry.Pod.UID == types.UID(pod.GetUid()) && entry.SandboxID == pod.GetId()
	})
	return nil
}

// adjust returns a nil adjustment for a container that has no placeholders.
func (p *Plugin) adjust(
	ctx context.Context, pod *nri.PodSandbox, container *nri.Container,
) (*nri.ContainerAdjustment, error) {
	annotation, hasMapping := pod.GetAnnotations()[mapping.Annotation]
	if !hasMapping && pod.GetLabels()[vaultref.Label] != "true" {
		return nil, nil
	}
	placeholders := findPlaceholders(container)
	if !hasMapping && len(placeholders) == 0 {
		return nil, nil // The pod was admitted in legacy mode.
	}

	m, err := mapping.Parse(annotation)
	if err != nil {
		return nil, malformedError{fmt.Errorf("the annotation %s is missing or malformed: %w", mapping.Annotation, err)}
	}
	entries, err := entriesFor(m, placeholders)
	if err != nil || len(entries) == 0 {
		return nil, err
	}

	values, err := p.fetchValues(ctx, pod, m, entries)
	if err != nil {
		return nil, err
	}
	return substitute(container, values), nil
}

func findPlaceholders(container *nri.Container) []string {
	envAndArgs := strings.Join(slices.Concat(container.GetEnv(), container.GetArgs()), " ")
	return vaultref.Placeholder.FindAllString(envAndArgs, -1)
}

// entriesFor returns only the entries that the placeholders belong to, so a container never receives a credential
// that is meant for another container.
func entriesFor(m *mapping.Mapping, placeholders []string) ([]mapping.Entry, error) {
	unmatched := slices.Clone(placeholders)

	var entries []mapping.Entry
	for _, entry := range m.Entries() {
		belongsToEntry := func(placeholder string) bool { return entry.Placeholders[placeholder] != "" }
		if slices.ContainsFunc(unmatched, belongsToEntry) {
			entries = append(entries, entry)
			unmatched = slices.DeleteFunc(unmatched, belongsToEntry)
		}
	}

	if len(unmatched) > 0 {
		return nil, malformedError{
			fmt.Errorf("the annotation %s does not list one of the container's placeholders", mapping.Annotation),
		}
	}
	return entries, nil
}

// substitute adjusts only the values that contain a placeholder. An argument contains one if it refers to an injected
// environment variable, because the kubelet has already expanded $(NAME).
func substitute(container *nri.Container, values mapping.Values) *nri.ContainerAdjustment {
	adjustment := &nri.ContainerAdjustment{}
	for _, variable := range container.GetEnv() {
		name, value, _ := strings.Cut(variable, "=")
		if vaultref.Placeholder.MatchString(value) {
			adjustment.AddEnv(name, values.Substitute(value, nil))
		}
	}

	if slices.ContainsFunc(container.GetArgs(), vaultref.Placeholder.MatchString) {
		var args []string
		for _, arg := range container.GetArgs() {
			args = append(args, values.Substitute(arg, nil))
		}
		adjustment.SetArgs(args)
	}
	return adjustment
}
