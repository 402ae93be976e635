package inject

import (
	"path"
	"slices"
	"strings"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

const rootVariable, defaultRoot = "SERVICE_BINDING_ROOT", "/bindings"

// Projection is how a Secret is to reach a workload.
type Projection struct {
	// Checksum changes with the Secret, and so restarts the pods.
	Secret, Checksum string
	// SecretPaths get the Secret's name.
	SecretPaths []podspec.Path
	// Layouts lead to the containers, which get the Secret as files in Directory, or else as envFrom.
	Layouts   []Layout
	Directory string
	// Env and Only go with Directory. Only names the containers, and is empty for all.
	Env  []v1.EnvMapping
	Only []string
}

// mark names what only this binding could have added.
func mark(binding string) string { return "binding-" + names.Hash(binding)[:10] }

type object = map[string]any

func (p *Projection) edits(workload object, binding string) (all []edit, err error) {
	for _, path := range p.SecretPaths {
		found, err := p.atPath(workload, path)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	for _, layout := range p.Layouts {
		found, err := p.inPods(workload, layout, mark(binding))
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// fields returns each place at a path, whose last field may be missing.
func fields(workload object, at podspec.Path) (places []podspec.Match) {
	outer, field := at.Split()
	for _, place := range outer.Find(workload) {
		if parent, ok := place.Value.(object); ok && field != "" {
			places = append(places, podspec.Match{Value: parent[field], Path: place.Path.Join(podspec.Fields(field))})
		}
	}
	return places
}

func (p *Projection) envFrom(at podspec.Path) edit {
	return edit{At: at.String(), Item: object{"secretRef": object{"name": p.Secret}}}
}

func (p *Projection) atPath(workload object, at podspec.Path) (edits []edit, err error) {
	_, field := at.Split()
	for _, place := range fields(workload, at) {
		_, isList := place.Value.([]any)
		_, isReference := place.Value.(object)
		switch {
		case isList || place.Value == nil && field == "envFrom":
			edits = append(edits, p.envFrom(place.Path))
		case isReference:
			edits = append(edits, edit{At: place.Path.Join(podspec.Fields("name")).String(), Value: p.Secret})
		default:
			edits = append(edits, edit{At: place.Path.String(), Value: p.Secret})
		}
	}
	if len(edits) == 0 {
		return nil, reasons.PathNotFound.Errorf("it has no place for %s", at)
	}
	return edits, nil
}

// inPods takes the name of the binding's volume, which is also in that of its checksum.
func (p *Projection) inPods(workload object, layout Layout, name string) (edits []edit, err error) {
	annotations := fields(workload, layout.Annotations)
	for _, containers := range layout.Containers {
		for _, container := range p.chosen(workload, containers) {
			env := container.Path.Join(containers.Env).String()
			if p.Directory == "" {
				edits = append(edits, p.envFrom(container.Path.Join(podspec.Fields("envFrom"))))
			} else if edits, err = p.mount(edits, container, containers, name); err != nil {
				return nil, err
			}
			if len(annotations) == 0 { // any change to a pod restarts it
				edits = append(edits, edit{At: env, Key: "name", Item: object{"name": strings.ToUpper(strings.ReplaceAll(name, "-", "_")), "value": p.Checksum}})
			}
		}
	}
	if len(edits) == 0 {
		return nil, reasons.PathNotFound.Errorf("it has no container%s at %s", strings.TrimRight(" "+strings.Join(p.Only, " or "), " "), layout.Containers[0].Path)
	}
	for _, place := range annotations {
		edits = append(edits, edit{At: place.Path.Join(podspec.Fields("binder.stocktake.dev/" + name)).String(), Value: p.Checksum})
	}
	if p.Directory == "" {
		return edits, nil
	}
	volumes := fields(workload, layout.Volumes)
	if len(volumes) == 0 {
		return nil, reasons.PathNotFound.Errorf("it has no place for %s", layout.Volumes)
	}
	for _, place := range volumes {
		edits = append(edits, edit{At: place.Path.String(), Key: "name", Item: object{"name": name, "secret": object{"secretName": p.Secret}}})
	}
	return edits, nil
}

func (p *Projection) chosen(workload object, containers Containers) []podspec.Match {
	return slices.DeleteFunc(append(containers.Path.Find(workload), containers.Path.Items().Find(workload)...), func(place podspec.Match) bool {
		container, ok := place.Value.(object)
		named := func(name podspec.Match) bool { text, _ := name.Value.(string); return slices.Contains(p.Only, text) }
		return !ok || containers.Init && p.Directory == "" || len(p.Only) > 0 && containers.Name != nil && !slices.ContainsFunc(containers.Name.Find(container), named)
	})
}

func (p *Projection) mount(edits []edit, container podspec.Match, paths Containers, volume string) ([]edit, error) {
	root, env := defaultRoot, container.Path.Join(paths.Env).String()
	for _, variable := range paths.Env.Items().Find(container.Value.(object)) {
		if set, _ := variable.Value.(object); set["name"] == rootVariable {
			if root, _ = set["value"].(string); !path.IsAbs(root) {
				return nil, reasons.Conflict.Errorf("%s in %s is not an absolute path that can be read from its spec", rootVariable, env)
			}
		}
	}
	edits = append(edits, edit{At: env, Key: "name", Item: object{"name": rootVariable, "value": root}},
		edit{At: container.Path.Join(paths.Mounts).String(), Key: "mountPath", Item: object{"name": volume, "mountPath": path.Join(root, p.Directory), "readOnly": true}})
	for _, variable := range p.Env {
		edits = append(edits, edit{At: env, Key: "name", Item: object{"name": variable.Name, "valueFrom": object{"secretKeyRef": object{"name": p.Secret, "key": variable.Key}}}})
	}
	return edits, nil
}
