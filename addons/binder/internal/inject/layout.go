package inject

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// Layout is where a kind keeps the parts of its pods.
type Layout struct {
	Containers           []Containers
	Volumes, Annotations podspec.Path
}

// Containers leads to containers or to lists of them, and within each. Name may be nil.
type Containers struct {
	Path, Name, Env, Mounts podspec.Path
	// Init is set for init containers, which get files and no envFrom.
	Init bool
}

var standard = podspec.Fields("spec", "template", "spec", "containers")

// Default returns the layout of a built-in workload. Any other kind is taken to be shaped as a Deployment is.
func Default(resource schema.GroupResource) Layout {
	builtIn, _ := podspec.Compile(nil) // its own paths are sound
	for _, kind := range builtIn {
		if kind.Resource.GroupResource() == resource {
			return Around(kind.Paths[0])
		}
	}
	return Around(standard)
}

// Around returns the layout of the pod template that a list of containers is in.
func Around(containers podspec.Path) Layout {
	at := func(path podspec.Path, init bool) Containers {
		return Containers{Path: path, Name: podspec.Fields("name"), Env: podspec.Fields("env"), Mounts: podspec.Fields("volumeMounts"), Init: init}
	}
	spec, _ := containers.Split()
	layout := Layout{
		Containers: []Containers{at(containers, false), at(spec.Join(podspec.Fields("initContainers")), true)},
		Volumes:    spec.Join(podspec.Fields("volumes")),
	}
	if template, field := spec.Split(); field == "spec" && len(template) > 0 {
		layout.Annotations = template.Join(podspec.Fields("metadata", "annotations"))
	}
	return layout
}

// Mapped returns the layout that a ClusterWorkloadResourceMapping gives.
func Mapped(mapping v1.MappingVersion) (Layout, error) {
	var errs []error
	parse := func(text string, otherwise podspec.Path) podspec.Path {
		if text == "" {
			return otherwise
		}
		path, err := podspec.Parse(text)
		errs = append(errs, err)
		return path
	}
	usual := Around(standard)
	layout := Layout{Volumes: parse(mapping.Volumes, usual.Volumes), Annotations: parse(mapping.Annotations, usual.Annotations)}
	for _, c := range mapping.Containers {
		layout.Containers = append(layout.Containers, Containers{
			Path: parse(cmp.Or(c.Path, "."), nil), Name: parse(c.Name, nil), Env: parse(c.Env, usual.Containers[0].Env), Mounts: parse(c.VolumeMounts, usual.Containers[0].Mounts),
		})
	}
	if len(layout.Containers) == 0 {
		layout.Containers = usual.Containers
	}
	return layout, errors.Join(errs...)
}
