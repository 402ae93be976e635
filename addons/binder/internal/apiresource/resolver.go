package apiresource

import (
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
)

const (
	// maxAge is how long discovery results are reused.
	maxAge = time.Minute
	// maxAgeAfterMiss replaces maxAge for a query that matches nothing, so a new CRD is found quickly.
	maxAgeAfterMiss = time.Second
)

// Resolver resolves queries against the API server's namespaced resources, which it caches.
type Resolver struct {
	Discovery discovery.DiscoveryInterface

	mu          sync.Mutex
	refreshedAt time.Time
	// served lists the preferred version of each group before the other versions.
	served []meta.Resource
}

// Resolve returns the resource that a query refers to. The error has the reason UnknownKind if the query is
// ambiguous or matches nothing.
func (r *Resolver) Resolve(query Query) (meta.Resource, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	resource, err := query.find(r.served)
	allowedAge := maxAge
	if err != nil {
		allowedAge = maxAgeAfterMiss
	}
	if time.Since(r.refreshedAt) <= allowedAge {
		return resource, err
	}

	if err := r.refresh(); err != nil {
		return meta.Resource{}, err
	}
	return query.find(r.served)
}

// refresh runs discovery again. It leaves out any group whose aggregated API server is down.
func (r *Resolver) refresh() error {
	groups, lists, err := r.Discovery.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}

	var preferred, others []meta.Resource
	for _, list := range lists {
		prefersThisVersion := func(g *metav1.APIGroup) bool { return g.PreferredVersion.GroupVersion == list.GroupVersion }
		if slices.ContainsFunc(groups, prefersThisVersion) {
			preferred = append(preferred, namespacedResources(list)...)
		} else {
			others = append(others, namespacedResources(list)...)
		}
	}

	r.served = slices.Concat(preferred, others)
	r.refreshedAt = time.Now()
	return nil
}

func namespacedResources(list *metav1.APIResourceList) []meta.Resource {
	groupVersion, _ := schema.ParseGroupVersion(list.GroupVersion) // The API server sends only valid values.

	var resources []meta.Resource
	for _, resource := range list.APIResources {
		isSubresource := strings.Contains(resource.Name, "/")
		if !resource.Namespaced || isSubresource {
			continue
		}
		resources = append(resources, meta.Resource{
			Group:    groupVersion.Group,
			Version:  groupVersion.Version,
			Kind:     resource.Kind,
			Resource: resource.Name,
		})
	}
	return resources
}
