package projector

import (
	"path"
	"slices"
	"strings"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

const checksumAnnotationPrefix = "binder.stocktake.dev/"

// Projection describes how a workload receives a binding's Secret.
type Projection struct {
	SecretName string
	// Checksum changes with the Secret's data. It is written into the pod template, so a change restarts the pods.
	Checksum string

	// SecretPaths lead to the fields that receive the Secret's name.
	SecretPaths []podspec.Path
	// Layouts lead to the containers that receive the Secret's data.
	Layouts []Layout

	// Directory is where the Secret is mounted, under $SERVICE_BINDING_ROOT. If it is empty, the containers get the
	// Secret through envFrom instead.
	Directory string
	// Env lists the keys of a mounted Secret that also become environment variables.
	Env []v1.EnvMapping
	// ContainerNames limits the containers that mount the Secret. If it is empty, all of them do. A name that
	// matches no container is ignored.
	ContainerNames []string
	// RootValues holds the value of each of the RootSources that exists.
	RootValues map[RootSource]string
}

// uniqueName returns a name that only this binding would add to a workload. It names the binding's volume, and the
// annotation or environment variable that holds its checksum.
func uniqueName(bindingID string) string { return "binding-" + names.Hash(bindingID)[:10] }

func (p *Projection) mountsFiles() bool { return p.Directory != "" }

// edits returns the edits that bind the workload, including any that the workload already has.
func (p *Projection) edits(workload object, l *ledger, uniqueName string) ([]edit, error) {
	var all []edit
	for _, secretPath := range p.SecretPaths {
		edits, err := p.secretPathEdits(workload, secretPath)
		if err != nil {
			return nil, err
		}
		all = append(all, edits...)
	}
	for _, layout := range p.Layouts {
		edits, err := p.podEdits(workload, l, layout, uniqueName)
		if err != nil {
			return nil, err
		}
		all = append(all, edits...)
	}
	return all, nil
}

// secretPathEdits refers to the Secret in the form that suits the current value of each field at the path.
func (p *Projection) secretPathEdits(workload object, secretPath podspec.Path) ([]edit, error) {
	matches := findOptional(workload, secretPath)
	if len(matches) == 0 {
		return nil, missingParentError(secretPath)
	}
	_, field := secretPath.Split()

	var edits []edit
	for _, match := range matches {
		_, isList := match.Value.([]any)
		_, isObjectRef := match.Value.(object)
		isMissingEnvFrom := match.Value == nil && field == "envFrom"

		switch {
		case isList || isMissingEnvFrom:
			edits = append(edits, p.envFromEdit(match.Path))
		case isObjectRef:
			edits = append(edits, edit{Path: match.Path.Join(podspec.Fields("name")).String(), Value: p.SecretName})
		default:
			edits = append(edits, edit{Path: match.Path.String(), Value: p.SecretName})
		}
	}
	return edits, nil
}

// podEdits gives the Secret to the containers of one layout, and adds the checksum and the volume to the pod.
func (p *Projection) podEdits(workload object, l *ledger, layout Layout, uniqueName string) ([]edit, error) {
	containers := slices.DeleteFunc(findContainers(workload, layout), func(c container) bool {
		return c.layout.Init && !p.mountsFiles()
	})
	if len(containers) == 0 {
		return nil, reasons.PathNotFound.Errorf("it has no container at %s", layout.Containers[0].Path)
	}
	containers = p.selectContainers(containers)
	if len(containers) == 0 {
		return nil, nil
	}
	annotations := layout.annotationPaths(workload)

	var edits []edit
	for _, c := range containers {
		containerEdits, err := p.containerEdits(c, l, uniqueName)
		if err != nil {
			return nil, err
		}
		edits = append(edits, containerEdits...)

		if len(annotations) == 0 {
			// Without pod annotations, an environment variable carries the checksum. It restarts the pods just as well.
			name := strings.ToUpper(strings.ReplaceAll(uniqueName, "-", "_"))
			edits = append(edits, c.envEdit(object{"name": name, "value": p.Checksum}))
		}
	}
	for _, annotationsPath := range annotations {
		annotation := annotationsPath.Join(podspec.Fields(checksumAnnotationPrefix + uniqueName))
		edits = append(edits, edit{Path: annotation.String(), Value: p.Checksum})
	}
	if !p.mountsFiles() {
		return edits, nil
	}

	volumeEdits, err := p.volumeEdits(workload, layout, uniqueName)
	return append(edits, volumeEdits...), err
}

func (p *Projection) containerEdits(c container, l *ledger, volumeName string) ([]edit, error) {
	if !p.mountsFiles() {
		return []edit{p.envFromEdit(c.path.Join(podspec.Fields("envFrom")))}, nil
	}

	root, edits, err := p.bindingRoot(c, l)
	if err != nil {
		return nil, err
	}
	mount := object{"name": volumeName, "mountPath": path.Join(root, p.Directory), "readOnly": true}
	edits = append(edits, edit{Path: c.path.Join(c.layout.Mounts).String(), MergeKey: "mountPath", Item: mount})

	for _, variable := range p.Env {
		valueFrom := object{"secretKeyRef": object{"name": p.SecretName, "key": variable.Key}}
		edits = append(edits, c.envEdit(object{"name": variable.Name, "valueFrom": valueFrom}))
	}
	return edits, nil
}

func (p *Projection) volumeEdits(workload object, layout Layout, volumeName string) ([]edit, error) {
	paths := expand(workload, layout.Volumes)
	if len(paths) == 0 {
		return nil, missingParentError(layout.Volumes)
	}

	var edits []edit
	for _, volumesPath := range paths {
		volume := object{"name": volumeName, "secret": object{"secretName": p.SecretName}}
		edits = append(edits, edit{Path: volumesPath.String(), MergeKey: "name", Item: volume})
	}
	return edits, nil
}

func (p *Projection) envFromEdit(envFrom podspec.Path) edit {
	return edit{Path: envFrom.String(), Item: object{"secretRef": object{"name": p.SecretName}}}
}

func (p *Projection) selectContainers(containers []container) []container {
	return slices.DeleteFunc(containers, func(c container) bool {
		filterByName := len(p.ContainerNames) > 0 && c.layout.Name != nil
		return filterByName && !c.hasNameIn(p.ContainerNames)
	})
}

func missingParentError(field podspec.Path) error {
	return reasons.PathNotFound.Errorf("it has no parent object for %s", field)
}
