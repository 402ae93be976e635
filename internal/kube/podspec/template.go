package podspec

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Templates returns the object's pod templates, reduced to their labels, their annotations, and the fields that
// determine which images its pods run and how they are pulled. It reads those fields one by one, because a custom kind
// may use other types for the rest.
func (k *Kind) Templates(object map[string]any) []corev1.PodTemplateSpec {
	var templates []corev1.PodTemplateSpec
	for _, path := range k.Paths {
		for _, containers := range path.Find(object) {
			templates = append(templates, templateAround(containers))
		}
	}
	return templates
}

// templateAround treats the parent of a list of containers as the pod spec, and its grandparent as the pod template.
func templateAround(containers Match) corev1.PodTemplateSpec {
	spec := containers.ancestor(1)
	template := containers.ancestor(2)
	labels, _, _ := unstructured.NestedStringMap(template, "metadata", "labels")
	annotations, _, _ := unstructured.NestedStringMap(template, "metadata", "annotations")
	nodeSelector, _, _ := unstructured.NestedStringMap(spec, "nodeSelector")

	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations},
		Spec: corev1.PodSpec{
			NodeSelector:       nodeSelector,
			ServiceAccountName: stringField(spec, "serviceAccountName"),
			InitContainers:     readContainers(spec["initContainers"]),
			Containers:         readContainers(containers.Value),
			ImagePullSecrets:   readPullSecrets(spec["imagePullSecrets"]),
			Volumes:            readImageVolumes(spec["volumes"]),
		},
	}
}

// ancestor returns the enclosing object that is the given number of levels up, or nil if there is none.
func (m Match) ancestor(levels int) map[string]any {
	if levels > len(m.Parents) {
		return nil
	}
	return m.Parents[len(m.Parents)-levels]
}

func readContainers(value any) []corev1.Container {
	var containers []corev1.Container
	for _, container := range asObjects(value) {
		containers = append(containers, corev1.Container{
			Name:            stringField(container, "name"),
			Image:           stringField(container, "image"),
			ImagePullPolicy: corev1.PullPolicy(stringField(container, "imagePullPolicy")),
		})
	}
	return containers
}

func readPullSecrets(value any) []corev1.LocalObjectReference {
	var secrets []corev1.LocalObjectReference
	for _, secret := range asObjects(value) {
		secrets = append(secrets, corev1.LocalObjectReference{Name: stringField(secret, "name")})
	}
	return secrets
}

func readImageVolumes(value any) []corev1.Volume {
	var volumes []corev1.Volume
	for _, volume := range asObjects(value) {
		for _, image := range asObjects(volume["image"]) {
			volumes = append(volumes, corev1.Volume{
				Name: stringField(volume, "name"),
				VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{
					Reference:  stringField(image, "reference"),
					PullPolicy: corev1.PullPolicy(stringField(image, "pullPolicy")),
				}},
			})
		}
	}
	return volumes
}

// asObjects returns the objects in a list, and skips other items. It treats a single object as a list of one.
func asObjects(value any) []map[string]any {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}

	var objects []map[string]any
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// stringField returns "" if the field is missing or is not a string.
func stringField(object map[string]any, field string) string {
	value, _ := object[field].(string)
	return value
}
