// Package apiresource resolves the resource names that users write in a binding to the API server's resources.
package apiresource

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// Query names a resource as a user wrote it.
type Query struct {
	// Group may be empty or abbreviated, as "openshift" is for apps.openshift.io.
	Group string
	// Version is empty for the preferred version.
	Version string
	// Name is a kind or a resource name, in upper or lower case.
	Name string
}

// ParseQuery parses text such as "deployments.apps/v1". The group and the version are optional.
func ParseQuery(text string) Query {
	groupResource, version, _ := strings.Cut(strings.TrimSpace(text), "/")
	name, group, _ := strings.Cut(groupResource, ".")
	return Query{Group: group, Version: version, Name: name}
}

func (q Query) String() string {
	groupResource := strings.TrimSuffix(q.Name+"."+q.Group, ".")
	return strings.TrimSuffix(groupResource+"/"+q.Version, "/")
}

// find returns the first served resource that matches the query. It fails if several groups match equally well.
func (q Query) find(served []meta.Resource) (meta.Resource, error) {
	for _, matchesGroup := range q.groupMatchers() {
		found := slices.DeleteFunc(slices.Clone(served), func(r meta.Resource) bool {
			return !matchesGroup(r.Group) || !q.matchesNameAndVersion(r)
		})
		if len(found) == 0 {
			continue
		}

		inOtherGroup := func(r meta.Resource) bool { return r.Group != found[0].Group }
		if i := slices.IndexFunc(found, inOtherGroup); i >= 0 {
			return meta.Resource{}, reasons.UnknownKind.Errorf(
				"%s may be in the group %s or %s. Specify the group.", q, found[0].Group, found[i].Group)
		}
		return found[0], nil
	}
	return meta.Resource{}, reasons.UnknownKind.Errorf(
		"The cluster has no namespaced kind %s. Install its CRD, or correct the name.", q)
}

// groupMatchers returns the ways in which a served group can match the query, best first.
func (q Query) groupMatchers() []func(served string) bool {
	group := strings.ToLower(strings.TrimSpace(q.Group))
	if group == "core" {
		group = ""
	}

	exact := func(served string) bool { return served == group }
	// Only built-in groups, such as apps and batch, have no dot in their name.
	builtIn := func(served string) bool { return group == "" && !strings.Contains(served, ".") }
	abbreviated := func(served string) bool { return group == "" || strings.Contains("."+served+".", "."+group+".") }
	return []func(string) bool{exact, builtIn, abbreviated}
}

func (q Query) matchesNameAndVersion(r meta.Resource) bool {
	if q.Version != "" && q.Version != r.Version {
		return false
	}
	name := strings.ToLower(strings.TrimSpace(q.Name))
	return name == strings.ToLower(r.Kind) || podspec.IsNameOf(name, r.Resource)
}

// GVK returns the group, version and kind of a resource.
func GVK(r meta.Resource) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// GroupResource identifies a resource regardless of its version.
func GroupResource(r meta.Resource) schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}
