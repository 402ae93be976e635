package informers

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// fromWorkload reduces a workload to the images in its pod templates.
func fromWorkload(kind *podspec.Kind, workload *unstructured.Unstructured, ownerKeys OwnerKeys) *Object {
	object := fromMeta(workload, ownerKeys)
	object.Kind = intern(workload.GetKind())

	replicas, hasReplicas, _ := unstructured.NestedInt64(workload.Object, "spec", "replicas")
	scaledToZero := hasReplicas && replicas == 0
	// A Deployment's old revisions name images that no longer run, and may no longer exist.
	if kind.Resource == ReplicaSets && object.Owner.Name != "" && scaledToZero {
		return object
	}

	suspended, _, _ := unstructured.NestedBool(workload.Object, "spec", "suspend")
	paused, _, _ := unstructured.NestedBool(workload.Object, "spec", "paused")
	object.Idle = kind.Resource == CronJobs || suspended || paused || scaledToZero
	object.Finished = kind.Resource == Jobs && isJobFinished(workload)

	if kind.Resource == CronJobs {
		jobTemplate, _, _ := unstructured.NestedFieldNoCopy(workload.Object, "spec", "jobTemplate")
		fields, _ := jobTemplate.(map[string]any)
		object.DeclaredOwner = cmp.Or(object.DeclaredOwner, ownerKeys.ownerOf(&unstructured.Unstructured{Object: fields}))
	}
	for _, template := range kind.Templates(workload.Object) {
		spec := &template.Spec
		object.Labels = labels.Merge(template.Labels, object.Labels)
		object.DeclaredOwner = cmp.Or(object.DeclaredOwner, ownerKeys.ownerOf(&template))
		object.addCredentials(spec)
		for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
			object.Containers = append(object.Containers, newContainer(spec, &container))
		}
		object.addImageVolumes(spec, nil)
	}
	return object
}

func isJobFinished(job *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(job.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		terminal := condition["type"] == "Complete" || condition["type"] == "Failed"
		return terminal && condition["status"] == "True"
	})
}
