package admit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/want"
)

// requiredPlugins is read by NRI's default validator. Followed by /pod or /container.<name>, it overrides the bare key.
const requiredPlugins = "required-plugins.noderesource.dev"

// requirePlugin makes a node without the plugin refuse the pod's containers, or undoes that in a copy of such a pod.
func requirePlugin(annotations map[string]string, required bool) error {
	if _, ok := annotations[requiredPlugins]; !ok {
		annotations[requiredPlugins] = ""
	}
	for key, value := range annotations {
		if key != requiredPlugins && !strings.HasPrefix(key, requiredPlugins+"/") {
			continue
		}
		var plugins []string
		if yaml.Unmarshal([]byte(value), &plugins) != nil {
			return fmt.Errorf("the annotation %s is %.80q: write a list, such as [my-plugin]", key, value)
		}
		if plugins = slices.DeleteFunc(plugins, func(name string) bool { return name == mapping.PluginName }); required {
			plugins = append(plugins, mapping.PluginName)
		}
		encoded, _ := json.Marshal(plugins) // strings always encode
		if annotations[key] = string(encoded); len(plugins) == 0 && key == requiredPlugins {
			delete(annotations, key)
		}
	}
	return nil
}

// patch touches only annotations and variables, so fields that this version does not know are kept.
func patch(pod *corev1.Pod, wants []want.Want) []jsonpatch.Operation {
	operations := []jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/annotations", pod.Annotations)}
	add := func(field string, containers []corev1.Container) {
		for i, container := range containers {
			if env := withVariables(container, wants); env != nil {
				operations = append(operations, jsonpatch.NewOperation("add", fmt.Sprintf("/spec/%s/%d/env", field, i), env))
			}
		}
	}
	add("initContainers", pod.Spec.InitContainers)
	add("containers", pod.Spec.Containers)
	return operations
}

// withVariables puts ours first, so that the container's own can refer to them. It is nil if the container gets none.
func withVariables(container corev1.Container, wants []want.Want) (env []corev1.EnvVar) {
	for _, wanted := range wants {
		if wanted.For(container.Name) {
			env = append(env, wanted.Env...)
		}
	}
	if env == nil {
		return nil
	}
	return append(env, slices.DeleteFunc(container.Env, func(own corev1.EnvVar) bool {
		return slices.ContainsFunc(env, func(ours corev1.EnvVar) bool { return ours.Name == own.Name })
	})...)
}
