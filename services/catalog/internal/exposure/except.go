package exposure

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// use is an image in one namespace.
type use struct {
	namespace string
	image     exception.Image
	// deleted is true if the namespace has been deleted. The exceptions of a later one with its name do not apply.
	deleted bool
}

// uses returns at least one use. Workloads that the image does not list have the namespace "", in which only the
// installation's exceptions apply.
func (i *Image) uses() []use {
	var namespaces []string
	if len(i.Workloads) == 0 || i.UnlistedWorkloads() > 0 {
		namespaces = append(namespaces, "")
	}
	for j := range i.Workloads {
		namespaces = append(namespaces, i.Workloads[j].Namespace)
	}
	namespaces = slices.Compact(namespaces) // Workloads are sorted by namespace.

	uses := make([]use, len(namespaces))
	for j, namespace := range namespaces {
		uses[j] = use{namespace: namespace, image: exception.ImageIn(namespace, i.Whole)}
		uses[j].deleted = len(i.Workloads) == 1 && i.Workloads[0].NamespaceDeleted
	}
	return uses
}

func (q *Question) applyExceptions(o *Occurrence, uses []use) {
	for _, u := range uses {
		namespace := u.namespace
		if u.deleted {
			namespace = ""
		}
		covering := q.Exceptions.Covering(q.Now, namespace, o.Advisory, *o.Package, u.image)
		if covering == nil {
			continue
		}
		if o.ExceptedIn == nil {
			o.ExceptedIn = map[string]*stocktake.VulnerabilityException{}
		}
		o.ExceptedIn[u.namespace] = covering
	}
	o.Open = len(o.ExceptedIn) < len(uses)
}

// Summarize returns an exception as the API shows it.
func Summarize(e *stocktake.VulnerabilityException) catalogapi.Exception {
	return catalogapi.Exception{ID: e.Namespace + "/" + e.Name, VulnerabilityExceptionSpec: e.Spec}
}
