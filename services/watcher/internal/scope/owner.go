package scope

import (
	"cmp"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

// owners works out who is responsible for each workload.
type owners struct {
	cluster Cluster
	// objects holds the objects that are workloads themselves.
	objects map[workloadKey]*informers.Object
	// members holds, for each workload, the newest of the objects below it that name an owner. Those are its pods,
	// ReplicaSets and Jobs, and they stand in for a pod template that the watcher does not read.
	members map[workloadKey]*informers.Object
}

func newOwners(cluster Cluster) owners {
	return owners{
		cluster: cluster,
		objects: map[workloadKey]*informers.Object{},
		members: map[workloadKey]*informers.Object{},
	}
}

// note records an object, which is either the workload or below it.
func (o owners) note(object *informers.Object, workload workloadKey) {
	self := keyOf(object)
	// An operator's Deployment is below the operator's object, and yet it is the workload of its pods.
	if self == workload || (object.Kind != "Pod" && object.Kind != "ReplicaSet") {
		keepNewer(o.objects, self, object)
	}
	if self != workload && object.DeclaredOwner != "" {
		keepNewer(o.members, workload, object)
	}
}

func keepNewer(objects map[workloadKey]*informers.Object, key workloadKey, object *informers.Object) {
	if known := objects[key]; known == nil || isNewer(object, known) {
		objects[key] = object
	}
}

// isNewer puts a pod that has ended last. It breaks ties, so that the order of a list never changes an owner.
func isNewer(a, b *informers.Object) bool {
	if a.EndedAt.IsZero() != b.EndedAt.IsZero() {
		return a.EndedAt.IsZero()
	}
	byAge := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	return cmp.Or(byAge, cmp.Compare(a.DeclaredOwner, b.DeclaredOwner)) > 0
}

func (o owners) fill(workload *stocktake.Workload) {
	workload.Owner, _ = o.of(workloadKey{namespace: workload.Namespace, kind: workload.Kind, name: workload.Name})
}

// of returns a workload's owner: its own or its pod template's, or else its namespace's. It also reports whether the
// workload's own object is known.
func (o owners) of(workload workloadKey) (owner string, hasObject bool) {
	owner = o.declaredBy(workload)
	if namespace := o.cluster.Namespace(workload.namespace); owner == "" && namespace != nil {
		owner = namespace.DeclaredOwner
	}
	return owner, o.objects[workload] != nil
}

func (o owners) declaredBy(workload workloadKey) string {
	// Where the template has been read, the pods do not count. Old ones would keep an owner that has been removed.
	if object := o.objects[workload]; object != nil && (object.DeclaredOwner != "" || len(object.Containers) > 0) {
		return object.DeclaredOwner
	}
	if member := o.members[workload]; member != nil {
		return member.DeclaredOwner
	}
	return ""
}

// fillScope sets the owner of every workload that a scope lists.
func (o owners) fillScope(scope *Scope) {
	for _, image := range scope.Images {
		for i := range image.Workloads {
			o.fill(&image.Workloads[i])
		}
	}
	for _, entries := range [][]stocktake.WorkloadImage{scope.idle, scope.overflow} {
		for i := range entries {
			o.fill(&entries[i].Workload)
		}
	}
}
