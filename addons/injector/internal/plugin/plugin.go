// Package plugin replaces a container's placeholders as its node's runtime creates it.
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

// Plugin is one node's. Every exported field is required.
type Plugin struct {
	Node  string
	Vault *vault.Client
	Pods  Pods
	Cache *Cache
	Log   logr.Logger

	connected atomic.Bool
	mu        sync.Mutex
	flights   map[slot]*flight
}

// malformed marks an annotation that cannot be used.
type malformed struct{ error }

// CreateContainer implements stub.CreateContainerInterface. An error keeps the container from
// starting, and kubelet shows it in the pod's events and tries again.
func (p *Plugin) CreateContainer(ctx context.Context, pod *nri.PodSandbox, container *nri.Container) (*nri.ContainerAdjustment, []*nri.ContainerUpdate, error) {
	started := time.Now()
	log := p.Log.WithValues("pod", pod.GetNamespace()+"/"+pod.GetName(), "container", container.GetName())
	adjustment, err := p.adjust(ctx, pod, container)
	if err != nil {
		reason := reasonFetch
		if _, ok := errors.AsType[malformed](err); ok {
			reason = reasonMalformed
		}
		failures.WithLabelValues(reason).Inc()
		log.Info("Refused a container", "cause", err.Error())
		return nil, nil, errors.New(mapping.PluginName + ": " + err.Error())
	} else if adjustment != nil {
		substitutions.Inc()
		duration.Observe(time.Since(started).Seconds())
		log.Info("Substituted credentials", "took", time.Since(started).String())
	}
	return adjustment, nil, nil
}

// adjust returns nil for a container that has no placeholder.
func (p *Plugin) adjust(ctx context.Context, pod *nri.PodSandbox, container *nri.Container) (*nri.ContainerAdjustment, error) {
	text, mapped := pod.GetAnnotations()[mapping.Annotation]
	if !mapped && pod.GetLabels()[vaultref.Label] != "true" {
		return nil, nil
	}
	held := vaultref.Placeholder.FindAllString(strings.Join(slices.Concat(container.GetEnv(), container.GetArgs()), " "), -1)
	if !mapped && len(held) == 0 { // it was admitted in legacy mode
		return nil, nil
	}
	m, err := mapping.Parse(text)
	if err != nil {
		return nil, malformed{fmt.Errorf("the annotation %s is missing or malformed: %w", mapping.Annotation, err)}
	}
	needed, err := entriesOf(m, held)
	if err != nil || len(needed) == 0 {
		return nil, err
	}
	values, err := p.values(ctx, pod, m, needed)
	if err != nil {
		return nil, err
	}
	return substitute(container, values), nil
}

// entriesOf returns those that the placeholders belong to, so a container gets only what it was given.
func entriesOf(m *mapping.Mapping, held []string) (needed []mapping.Entry, err error) {
	for _, entry := range m.Entries() {
		before := len(held)
		if held = slices.DeleteFunc(held, func(placeholder string) bool { return entry.Placeholders[placeholder] != "" }); len(held) < before {
			needed = append(needed, entry)
		}
	}
	if len(held) > 0 {
		return nil, malformed{fmt.Errorf("the annotation %s does not list one of the container's placeholders", mapping.Annotation)}
	}
	return needed, nil
}

// substitute adjusts only what changes. Arguments hold a placeholder where they refer to a variable.
func substitute(container *nri.Container, values mapping.Values) *nri.ContainerAdjustment {
	adjustment := &nri.ContainerAdjustment{}
	for _, variable := range container.GetEnv() {
		if name, value, _ := strings.Cut(variable, "="); vaultref.Placeholder.MatchString(value) {
			adjustment.AddEnv(name, values.Substitute(value, nil))
		}
	}
	if args := slices.Clone(container.GetArgs()); slices.ContainsFunc(args, vaultref.Placeholder.MatchString) {
		for i, arg := range args {
			args[i] = values.Substitute(arg, nil)
		}
		adjustment.SetArgs(args)
	}
	return adjustment
}

// RemovePodSandbox implements stub.RemovePodInterface.
func (p *Plugin) RemovePodSandbox(_ context.Context, pod *nri.PodSandbox) error {
	// A pod whose sandbox was made again has a later one.
	p.Cache.evict(func(held item) bool { return held.Pod.UID == types.UID(pod.GetUid()) && held.Sandbox == pod.GetId() })
	return nil
}
