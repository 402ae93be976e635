package webhook

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/annotation"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
)

// requiredPluginsKey is the annotation that NRI's default validator reads. The same key followed by /pod or
// /container.<name> overrides it.
const requiredPluginsKey = "required-plugins.noderesource.dev"

// setPluginRequired adds the node plugin to every required-plugins annotation, so a node without the plugin refuses
// to create the pod's containers. If required is false, it removes the plugin, which a copied pod may still list.
func setPluginRequired(annotations map[string]string, required bool) error {
	if _, ok := annotations[requiredPluginsKey]; !ok {
		annotations[requiredPluginsKey] = ""
	}

	for key, value := range annotations {
		if key != requiredPluginsKey && !strings.HasPrefix(key, requiredPluginsKey+"/") {
			continue
		}
		var plugins []string
		if err := yaml.Unmarshal([]byte(value), &plugins); err != nil {
			return fmt.Errorf("the annotation %s is %.80q: write a list, such as [my-plugin]", key, value)
		}

		plugins = slices.DeleteFunc(plugins, func(name string) bool { return name == mapping.PluginName })
		if required {
			plugins = append(plugins, mapping.PluginName)
		}

		encoded, _ := json.Marshal(plugins) // Strings always encode.
		annotations[key] = string(encoded)
		if len(plugins) == 0 && key == requiredPluginsKey {
			delete(annotations, key)
		}
	}
	return nil
}

// buildPatch changes only annotations and environment variables, so it keeps the pod fields that this version does not
// know.
func buildPatch(pod *corev1.Pod, credentials []annotation.Credential) []jsonpatch.Operation {
	return slices.Concat(
		[]jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/annotations", pod.Annotations)},
		envOperations("initContainers", pod.Spec.InitContainers, credentials),
		envOperations("containers", pod.Spec.Containers, credentials),
	)
}

func envOperations(
	field string, containers []corev1.Container, credentials []annotation.Credential,
) []jsonpatch.Operation {
	var operations []jsonpatch.Operation
	for i, container := range containers {
		if env := mergedEnv(container, credentials); env != nil {
			operations = append(operations, jsonpatch.NewOperation("add", fmt.Sprintf("/spec/%s/%d/env", field, i), env))
		}
	}
	return operations
}

// mergedEnv returns the container's new environment, or nil if the container gets no credential. The injected
// variables come first, so the container's variables can refer to them, and they replace variables of the same name.
func mergedEnv(container corev1.Container, credentials []annotation.Credential) []corev1.EnvVar {
	var injected []corev1.EnvVar
	for _, credential := range credentials {
		if credential.AppliesTo(container.Name) {
			injected = append(injected, credential.Env...)
		}
	}
	if injected == nil {
		return nil
	}

	isReplaced := func(existing corev1.EnvVar) bool {
		return slices.ContainsFunc(injected, func(v corev1.EnvVar) bool { return v.Name == existing.Name })
	}
	return append(injected, slices.DeleteFunc(container.Env, isReplaced)...)
}
