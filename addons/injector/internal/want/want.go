// Package want reads what a pod's annotations ask for.
package want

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

// Want is one credential, and the variables that carry its placeholders.
type Want struct {
	mapping.Entry
	Env []corev1.EnvVar
	// containers is empty for all of them.
	containers []string
}

// For says whether a container gets the variables.
func (w Want) For(container string) bool {
	return len(w.containers) == 0 || slices.Contains(w.containers, container)
}

// Parse returns at least one want, each with new placeholders. mount is the default secrets engine.
func Parse(pod *corev1.Pod, mount string) (wants []Want, err error) {
	groups, shared, err := group(pod.Annotations)
	if err != nil {
		return nil, err
	} else if len(groups) == 0 || len(groups) > mapping.MaxEntries {
		return nil, fmt.Errorf("the pod has the label %s, and asks for %d credentials: give it from 1 to %d annotations %s<name>.role",
			vaultref.Label, len(groups), mapping.MaxEntries, vaultref.Prefix)
	}
	if mount, err = vaultref.Path(cmp.Or(shared["cluster"], mount)); err != nil {
		return nil, fmt.Errorf("the annotation %scluster is %.80q: %w", vaultref.Prefix, shared["cluster"], err)
	}
	var containers []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		containers = append(containers, container.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		r := reader{name: name, settings: groups[name], shared: shared}
		wants = append(wants, r.want(mount, containers))
		err = errors.Join(err, r.err)
	}
	if err != nil {
		return nil, err
	}
	return wants, checkDistinct(wants, containers)
}

var (
	sharedSettings = []string{"cluster", vaultref.SettingRole, vaultref.SettingMode}
	ownSettings    = []string{
		vaultref.SettingRole, vaultref.SettingMode, vaultref.SettingUserKey, vaultref.SettingPasswordKey, vaultref.SettingURIKey,
		vaultref.SettingTemplate, vaultref.SettingJSONKey, vaultref.SettingPath, vaultref.SettingContainers,
	}
)

// group sorts the annotations by credential. shared holds those that name none.
func group(annotations map[string]string) (groups map[string]map[string]string, shared map[string]string, err error) {
	groups, shared = map[string]map[string]string{}, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		rest, ours := strings.CutPrefix(key, vaultref.Prefix)
		dot, value := strings.LastIndex(rest, "."), strings.TrimSpace(annotations[key])
		switch setting := rest[dot+1:]; {
		case !ours || key == mapping.Annotation || setting == "uuid": // a copy of a pod has what a webhook wrote
		case dot < 0 && slices.Contains(sharedSettings, setting):
			shared[setting] = value
		case dot > 0 && slices.Contains(ownSettings, setting):
			if groups[rest[:dot]] == nil {
				groups[rest[:dot]] = map[string]string{}
			}
			groups[rest[:dot]][setting] = value
		default:
			return nil, nil, fmt.Errorf("the annotation %s is not known: use cluster, or <name>. and one of %s", key, strings.Join(ownSettings, ", "))
		}
	}
	return groups, shared, nil
}

func checkDistinct(wants []Want, containers []string) error {
	for _, container := range containers {
		taken := map[string]bool{}
		for _, want := range wants {
			for _, variable := range want.Env {
				if !want.For(container) {
					break
				} else if taken[variable.Name] {
					return fmt.Errorf("the container %s would get the variable %s twice: give each value its own env-key annotation", container, variable.Name)
				}
				taken[variable.Name] = true
			}
		}
	}
	return nil
}
