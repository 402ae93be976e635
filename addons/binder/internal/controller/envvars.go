package controller

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

var invalidEnvVarChar = regexp.MustCompile(`[^A-Z0-9_]`)

// buildEnvVars returns the data of a ServiceBindingRequest's Secret. Each key becomes an environment variable.
func buildEnvVars(spec v1alpha1.ServiceBindingRequestSpec, services []collector.Service) (collector.Values, error) {
	envVars := collector.Values{}
	templateData := map[string]any{}

	for i, service := range services {
		servicePrefix := ptr.Deref(spec.BackingServiceSelectors[i].EnvVarPrefix, service.Object.GetKind())
		for _, key := range slices.Sorted(maps.Keys(service.Values)) {
			name := envVarName(spec.EnvVarPrefix, servicePrefix, key)
			value := service.Values[key]
			if err := checkEnvVar(envVars, name, value, service); err != nil {
				return nil, err
			}
			envVars[name] = value
			templateData[name] = value
		}
		templateData[service.Object.GetName()] = service.Object.Object
	}

	firstService := services[0].Object.Object
	templateData["spec"] = firstService["spec"]
	templateData["status"] = firstService["status"]

	for _, custom := range spec.CustomEnvVar {
		value, err := renderTemplate(custom.Value, templateData)
		if err != nil {
			return nil, reasons.InvalidSpec.Errorf("spec.customEnvVar %s: %v.", custom.Name, err)
		}
		envVars[custom.Name] = value
	}
	return envVars, nil
}

// envVarName joins the non-empty parts in upper case, and replaces each invalid character with an underscore.
func envVarName(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return invalidEnvVarChar.ReplaceAllString(strings.ToUpper(strings.Join(parts, "_")), "_")
}

func checkEnvVar(existing collector.Values, name, value string, service collector.Service) error {
	if other, taken := existing[name]; taken && other != value {
		return reasons.Conflict.Errorf("Two different values would be named %s. Give the %s %s a distinct envVarPrefix.",
			name, service.Object.GetKind(), service.Object.GetName())
	}
	// A container cannot start with a NUL byte in its environment.
	if strings.Contains(value, "\x00") {
		return reasons.Conflict.Errorf(
			"%s is binary, and cannot be an environment variable. Use a ServiceBinding, which mounts files.", name)
	}
	return nil
}
