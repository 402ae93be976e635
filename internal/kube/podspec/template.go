package podspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Templates returns what says which images the object's pods will run, and how they are pulled. It
// reads each field alone, since a custom kind may give the others types of its own.
func (k *Kind) Templates(object map[string]any) (templates []corev1.PodTemplateSpec) {
	for _, path := range k.Paths {
		for _, place := range path.Find(object) {
			// The spec holds the containers, and the template holds the spec.
			around := append([]map[string]any{nil, nil}, place.Parents...)
			outer, spec := around[len(around)-2], around[len(around)-1]
			var template corev1.PodTemplateSpec
			template.Labels, _, _ = unstructured.NestedStringMap(outer, "metadata", "labels")
			template.Spec.NodeSelector, _, _ = unstructured.NestedStringMap(spec, "nodeSelector")
			template.Spec.ServiceAccountName = text(spec, "serviceAccountName")
			template.Spec.InitContainers, template.Spec.Containers = containers(spec["initContainers"]), containers(place.Value)
			for _, secret := range objects(spec["imagePullSecrets"]) {
				template.Spec.ImagePullSecrets = append(template.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: text(secret, "name")})
			}
			for _, volume := range objects(spec["volumes"]) {
				for _, image := range objects(volume["image"]) {
					source := &corev1.ImageVolumeSource{Reference: text(image, "reference"), PullPolicy: corev1.PullPolicy(text(image, "pullPolicy"))}
					template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: text(volume, "name"), VolumeSource: corev1.VolumeSource{Image: source}})
				}
			}
			templates = append(templates, template)
		}
	}
	return templates
}

func containers(value any) (list []corev1.Container) {
	for _, container := range objects(value) {
		list = append(list, corev1.Container{Name: text(container, "name"), Image: text(container, "image"), ImagePullPolicy: corev1.PullPolicy(text(container, "imagePullPolicy"))})
	}
	return list
}

// objects takes one object for a list of one.
func objects(value any) (list []map[string]any) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			list = append(list, object)
		}
	}
	return list
}

func text(object map[string]any, field string) string {
	value, _ := object[field].(string)
	return value
}
