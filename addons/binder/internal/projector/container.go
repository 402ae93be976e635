package projector

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// container is one container of a workload.
type container struct {
	// path leads from the workload to this container only.
	path   podspec.Path
	fields object
	layout ContainerLayout
}

func findContainers(workload object, layout Layout) []container {
	var containers []container
	for _, l := range layout.Containers {
		// The path may lead to a container, or to a list of containers.
		for _, match := range slices.Concat(l.Path.Find(workload), l.Path.Items().Find(workload)) {
			if fields, ok := match.Value.(object); ok {
				containers = append(containers, container{path: match.Path, fields: fields, layout: l})
			}
		}
	}
	return containers
}

func (c container) hasNameIn(names []string) bool {
	return slices.ContainsFunc(c.layout.Name.Find(c.fields), func(match podspec.Match) bool {
		name, _ := match.Value.(string)
		return slices.Contains(names, name)
	})
}

func (c container) envPath() string { return c.path.Join(c.layout.Env).String() }

func (c container) envEdit(variable object) edit {
	return edit{Path: c.envPath(), MergeKey: "name", Item: variable}
}
