package projector

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// Layout holds the paths to the containers, volumes and pod annotations of a workload kind.
type Layout struct {
	Containers []ContainerLayout
	Volumes    podspec.Path
	// Annotations is nil if the kind has no pod annotations.
	Annotations podspec.Path
	// AnnotationsMapped is true if a mapping names the path to the annotations.
	AnnotationsMapped bool
}

// annotationPaths returns the paths to the workload's pod annotations. A default path counts only if its parent
// exists, because the kind's schema may have no place for it.
func (l Layout) annotationPaths(workload object) []podspec.Path {
	if l.AnnotationsMapped {
		return expand(workload, l.Annotations)
	}
	var paths []podspec.Path
	for _, match := range findOptional(workload, l.Annotations) {
		paths = append(paths, match.Path)
	}
	return paths
}

// ContainerLayout locates containers in a workload, and the fields inside each container.
type ContainerLayout struct {
	// Path leads from the workload to containers, or to lists of containers.
	Path podspec.Path

	// Name, Env and Mounts are relative to a container. Name is nil if the containers have no names.
	Name   podspec.Path
	Env    podspec.Path
	Mounts podspec.Path

	// Init is true for init containers, which get the Secret as files but never through envFrom.
	Init bool
}

var deploymentContainers = podspec.Fields("spec", "template", "spec", "containers")

// DefaultLayout returns the layout of a built-in workload resource. For any other resource, it returns the layout of
// a Deployment.
func DefaultLayout(resource schema.GroupResource) Layout {
	builtIn, _ := podspec.Compile(nil) // The built-in paths always compile.
	for _, kind := range builtIn {
		if kind.Resource.GroupResource() == resource {
			return PodTemplateLayout(kind.Paths[0])
		}
	}
	return PodTemplateLayout(deploymentContainers)
}

// PodTemplateLayout derives a layout from the path to the containers of a pod template.
func PodTemplateLayout(containers podspec.Path) Layout {
	podSpec, _ := containers.Split()

	initContainers := standardContainers(podSpec.Join(podspec.Fields("initContainers")))
	initContainers.Init = true
	layout := Layout{
		Containers: []ContainerLayout{standardContainers(containers), initContainers},
		Volumes:    podSpec.Join(podspec.Fields("volumes")),
	}

	if template, field := podSpec.Split(); field == "spec" && len(template) > 0 {
		layout.Annotations = template.Join(podspec.Fields("metadata", "annotations"))
	}
	return layout
}

func standardContainers(path podspec.Path) ContainerLayout {
	return ContainerLayout{
		Path:   path,
		Name:   podspec.Fields("name"),
		Env:    podspec.Fields("env"),
		Mounts: podspec.Fields("volumeMounts"),
	}
}

// MappedLayout returns the layout that an entry of a ClusterWorkloadResourceMapping defines.
func MappedLayout(mapping v1.MappingVersion) (Layout, error) {
	var errs []error
	parseOr := func(text string, defaultPath podspec.Path) podspec.Path {
		if text == "" {
			return defaultPath
		}
		path, err := podspec.Parse(text)
		errs = append(errs, err)
		return path
	}

	defaults := PodTemplateLayout(deploymentContainers)
	layout := Layout{
		Volumes:           parseOr(mapping.Volumes, defaults.Volumes),
		Annotations:       parseOr(mapping.Annotations, defaults.Annotations),
		AnnotationsMapped: mapping.Annotations != "",
	}
	for _, container := range mapping.Containers {
		layout.Containers = append(layout.Containers, ContainerLayout{
			Path:   parseOr(cmp.Or(container.Path, "."), nil), // The path is required, and "." fails to parse.
			Name:   parseOr(container.Name, nil),
			Env:    parseOr(container.Env, defaults.Containers[0].Env),
			Mounts: parseOr(container.VolumeMounts, defaults.Containers[0].Mounts),
		})
	}
	if len(layout.Containers) == 0 {
		layout.Containers = defaults.Containers
	}
	return layout, errors.Join(errs...)
}
