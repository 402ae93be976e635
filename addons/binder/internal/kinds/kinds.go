// Package kinds finds resources by the names that people give them.
package kinds

import (
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// The resources are listed again after stale, or after fresh if one is not found.
const fresh, stale = time.Second, time.Minute

// Name is a resource as somebody wrote it. Name is a plural or a kind, in any case.
type Name struct{ Group, Version, Name string }

// Parse reads deployments.apps/v1.
func Parse(text string) (n Name) {
	text, n.Version, _ = strings.Cut(strings.TrimSpace(text), "/")
	n.Name, n.Group, _ = strings.Cut(text, ".")
	return n
}

func (n Name) String() string {
	return strings.TrimSuffix(strings.TrimSuffix(n.Name+"."+n.Group, ".")+"/"+n.Version, "/")
}

// Resolver knows the namespaced resources of the API server.
type Resolver struct {
	Discovery discovery.DiscoveryInterface

	mu     sync.Mutex
	read   time.Time
	served []meta.Resource
}

// Find returns the one resource that a name can mean.
func (r *Resolver) Find(name Name) (found meta.Resource, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found, err = choose(r.served, name); time.Since(r.read) > stale || err != nil && time.Since(r.read) > fresh {
		if err := r.refresh(); err != nil {
			return found, err
		}
		return choose(r.served, name)
	}
	return found, err
}

// refresh puts each group's preferred version first. A group whose server is down is left out.
func (r *Resolver) refresh() error {
	groups, lists, err := r.Discovery.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	var preferred, others []meta.Resource
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // the server wrote it
		to := &others
		if slices.ContainsFunc(groups, func(g *metav1.APIGroup) bool { return g.PreferredVersion.GroupVersion == list.GroupVersion }) {
			to = &preferred
		}
		for _, resource := range list.APIResources {
			if resource.Namespaced && !strings.Contains(resource.Name, "/") {
				*to = append(*to, meta.Resource{Group: version.Group, Version: version.Version, Kind: resource.Kind, Resource: resource.Name})
			}
		}
	}
	r.served, r.read = append(preferred, others...), time.Now()
	return nil
}

// choose takes the exact group, then one of Kubernetes' own for "core" or none, then one that the name is a part of.
func choose(served []meta.Resource, n Name) (meta.Resource, error) {
	name, group := strings.ToLower(strings.TrimSpace(n.Name)), strings.ToLower(strings.TrimSpace(n.Group))
	if group == "core" {
		group = ""
	}
	for _, fits := range []func(string) bool{
		func(has string) bool { return has == group },
		func(has string) bool { return group == "" && !strings.Contains(has, ".") },
		func(has string) bool { return group == "" || strings.Contains("."+has+".", "."+group+".") },
	} {
		found := slices.DeleteFunc(slices.Clone(served), func(r meta.Resource) bool {
			return !fits(r.Group) || n.Version != "" && n.Version != r.Version || name != strings.ToLower(r.Kind) && !podspec.IsNameOf(name, r.Resource)
		})
		if len(found) == 0 {
			continue
		} else if i := slices.IndexFunc(found, func(r meta.Resource) bool { return r.Group != found[0].Group }); i >= 0 {
			return meta.Resource{}, reasons.UnknownKind.Errorf("%s may be in the group %s or %s. Say which.", n, found[0].Group, found[i].Group)
		}
		return found[0], nil
	}
	return meta.Resource{}, reasons.UnknownKind.Errorf("The cluster has no namespaced kind %s. Install its CRD, or correct the name.", n)
}

// GVK returns a resource's kind.
func GVK(r meta.Resource) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// Plural is the same for each version of a resource.
func Plural(r meta.Resource) schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}
