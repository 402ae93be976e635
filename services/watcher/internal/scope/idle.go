package scope

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

// addIdleWorkloads finds the images in the templates of workloads whose pods do not show what they will run next,
// such as a CronJob or a Deployment with no pods. It adds those that scansTemplate accepts to the scope, and returns
// the others, which are only listed.
func (r *resolver) addIdleWorkloads() (idle []stocktake.WorkloadImage) {
	candidates := r.cluster.OtherWorkloads()
	withTemplates := workloadsWithTemplates(candidates, r.cluster.Objects())

	for _, object := range candidates {
		workload := keyOf(object)
		if object.Kind == "Job" || object.Kind == "ReplicaSet" {
			workload = topOwner(r.cluster, object)
		}
		r.owners.note(object, workload)
		if ownerHasTemplate(object, withTemplates.Has(workload)) {
			continue
		}
		if r.isIdle(object, workload) && r.selectsObject(object) {
			idle = r.appendIdle(idle, object, workload)
		}
	}
	return idle
}

// workloadsWithTemplates returns the workloads whose pod templates the watcher has read.
func workloadsWithTemplates(lists ...[]*informers.Object) sets.Set[workloadKey] {
	workloads := sets.New[workloadKey]()
	for _, objects := range lists {
		for _, object := range objects {
			if object.Kind != "Pod" && object.Kind != "ReplicaSet" {
				workloads.Insert(keyOf(object))
			}
		}
	}
	return workloads
}

// ownerHasTemplate reports whether an object's template is a copy of its owner's, which is listed instead. If
// the watcher does not read the kind that owns a ReplicaSet, the ReplicaSet has to represent that owner.
func ownerHasTemplate(object *informers.Object, ownerIsRead bool) bool {
	if object.Owner.Kind == "CronJob" {
		return true
	}
	return object.Kind == "ReplicaSet" && (object.Owner.Kind == "Deployment" || ownerIsRead)
}

func (r *resolver) isIdle(object *informers.Object, workload workloadKey) bool {
	return !object.Finished && (object.Idle || !r.withPods.Has(workload))
}

func (r *resolver) appendIdle(
	idle []stocktake.WorkloadImage, object *informers.Object, workload workloadKey,
) []stocktake.WorkloadImage {
	// The entry has no image if only the ReplicaSet's metadata is watched, or if it may be an old revision.
	if object.Kind == "ReplicaSet" && len(object.Containers) == 0 {
		idle = append(idle, stocktake.WorkloadImage{Workload: workload.toAPI(new(false))})
	}
	for i := range object.Containers {
		container := &object.Containers[i]
		switch {
		case !r.selectsContainer(container):
		case r.scansTemplate(object, workload, container.Image):
			image := r.variantOf(container, cmp.Or(container.Platform, r.nodesPlatform))
			r.addCurrent(image, object, workloadContainer{workloadKey: workload, container: container.Name})
		default:
			idle = append(idle, stocktake.WorkloadImage{
				Workload: workload.toAPI(new(false), container.Name),
				Image:    redact.Text(container.Image, maxRefLength),
			})
		}
	}
	return idle
}
