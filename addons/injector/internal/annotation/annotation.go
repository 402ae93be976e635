// Package annotation parses the annotations with which a pod asks for credentials from Vault.
package annotation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// settingMount is the setting that holds the mount path of the secrets engine.
const settingMount = "cluster"

var (
	// podSettings are written <prefix><setting>, and apply to all of a pod's credentials.
	podSettings = []string{settingMount, vaultref.SettingRole, vaultref.SettingMode}
	// credentialSettings are written <prefix><name>.<setting>, and apply to the credential of that name.
	credentialSettings = []string{
		vaultref.SettingRole,
		vaultref.SettingMode,
		vaultref.SettingUserKey,
		vaultref.SettingPasswordKey,
		vaultref.SettingURIKey,
		vaultref.SettingTemplate,
		vaultref.SettingJSONKey,
		vaultref.SettingPath,
		vaultref.SettingContainers,
	}
)

// Credential is one credential that a pod asks for.
type Credential struct {
	mapping.Entry
	// Env holds the environment variables to add. Their values contain the entry's placeholders.
	Env []corev1.EnvVar
	// containers names the containers that get the variables. If it is empty, all of them do.
	containers []string
}

// AppliesTo reports whether the named container gets the credential's environment variables.
func (c Credential) AppliesTo(container string) bool {
	return len(c.containers) == 0 || slices.Contains(c.containers, container)
}

// Parse returns the credentials that the pod asks for, each with new placeholders. Asking for none is an error.
func Parse(pod *corev1.Pod, defaultMount string) ([]Credential, error) {
	settings, err := groupSettings(pod.Annotations)
	if err != nil {
		return nil, err
	}
	if count := len(settings.byCredential); count == 0 || count > mapping.MaxEntries {
		return nil, fmt.Errorf(
			"the pod has the label %s, and asks for %d credentials: give it from 1 to %d annotations %s<name>.role",
			vaultref.Label, count, mapping.MaxEntries, vaultref.Prefix)
	}
	mount, err := vaultref.Path(cmp.Or(settings.pod[settingMount], defaultMount))
	if err != nil {
		return nil, fmt.Errorf("the annotation %s is %.80q: %w",
			vaultref.Prefix+settingMount, settings.pod[settingMount], err)
	}

	containers := containerNames(pod)
	var credentials []Credential
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(settings.byCredential)) {
		p := credentialParser{name: name, settings: settings.byCredential[name], podSettings: settings.pod}
		credentials = append(credentials, p.parse(mount, containers))
		errs = append(errs, p.errs...)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}

	for _, container := range containers {
		if err := checkUniqueEnvNames(container, credentials); err != nil {
			return nil, err
		}
	}
	return credentials, nil
}

// groupedSettings holds the values of the injector's annotations, keyed by setting.
type groupedSettings struct {
	pod          map[string]string
	byCredential map[string]map[string]string
}

func groupSettings(annotations map[string]string) (groupedSettings, error) {
	grouped := groupedSettings{pod: map[string]string{}, byCredential: map[string]map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		rest, hasPrefix := strings.CutPrefix(key, vaultref.Prefix)
		dot := strings.LastIndex(rest, ".")
		setting := rest[dot+1:]
		value := strings.TrimSpace(annotations[key])
		// A pod that was copied from an admitted pod has these annotations.
		writtenByWebhook := key == mapping.Annotation || setting == "uuid"

		switch {
		case !hasPrefix || writtenByWebhook:
			continue
		case dot < 0 && slices.Contains(podSettings, setting):
			grouped.pod[setting] = value
		case dot > 0 && slices.Contains(credentialSettings, setting):
			name := rest[:dot]
			if grouped.byCredential[name] == nil {
				grouped.byCredential[name] = map[string]string{}
			}
			grouped.byCredential[name][setting] = value
		default:
			return groupedSettings{}, fmt.Errorf("the annotation %s is not known: use cluster, or <name>. and one of %s",
				key, strings.Join(credentialSettings, ", "))
		}
	}
	return grouped, nil
}

func containerNames(pod *corev1.Pod) []string {
	var names []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		names = append(names, container.Name)
	}
	return names
}

func checkUniqueEnvNames(container string, credentials []Credential) error {
	seen := map[string]bool{}
	for _, credential := range credentials {
		if !credential.AppliesTo(container) {
			continue
		}
		for _, variable := range credential.Env {
			if seen[variable.Name] {
				return fmt.Errorf("the container %s would get the variable %s twice: use env-key annotations to rename one",
					container, variable.Name)
			}
			seen[variable.Name] = true
		}
	}
	return nil
}
