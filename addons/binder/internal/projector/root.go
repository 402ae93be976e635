package projector

import (
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

const (
	rootEnvVar  = "SERVICE_BINDING_ROOT"
	defaultRoot = "/bindings"
)

// RootSource is a key of a ConfigMap or Secret that, if it exists, sets SERVICE_BINDING_ROOT through envFrom.
type RootSource struct {
	IsSecret  bool
	Name, Key string
}

// RootSources returns the sources that the projection needs in RootValues to bind the workload.
func (p *Projection) RootSources(workload *unstructured.Unstructured) []RootSource {
	if !p.mountsFiles() {
		return nil
	}
	l, _ := readLedger(workload) // Apply reports an invalid ledger.

	var sources []RootSource
	for _, layout := range p.Layouts {
		for _, c := range p.selectContainers(findContainers(workload.Object, layout)) {
			if _, found := c.userRoot(&l); !found {
				sources = append(sources, c.rootSources()...)
			}
		}
	}
	return sources
}

// bindingRoot returns the container's SERVICE_BINDING_ROOT, or the default if the container does not set it. It also
// returns the edit that declares the root in env. There is none for a root from envFrom, which env would override.
func (p *Projection) bindingRoot(c container, l *ledger) (root string, edits []edit, err error) {
	root, inEnv := c.userRoot(l)
	inEnvFrom := false
	if !inEnv {
		root = defaultRoot
		for _, source := range c.rootSources() {
			if value, found := p.RootValues[source]; found {
				root = value
				inEnvFrom = true
			}
		}
	}

	if !path.IsAbs(root) {
		return "", nil, reasons.Conflict.Errorf("%s of %s must be an absolute path, and cannot be set with valueFrom",
			rootEnvVar, c.path)
	}
	if inEnvFrom {
		return root, nil, nil
	}
	return root, []edit{c.rootEdit(root)}, nil
}

func (c container) rootEdit(root string) edit {
	return c.envEdit(object{"name": rootEnvVar, "value": root})
}

// userRoot returns the SERVICE_BINDING_ROOT in the container's env, unless a binding put the default there.
func (c container) userRoot(l *ledger) (root string, found bool) {
	for _, match := range c.layout.Env.Items().Find(c.fields) {
		if variable, _ := match.Value.(object); variable["name"] == rootEnvVar {
			root, _ = variable["value"].(string)
			found = true
		}
	}

	defaultEdit := c.rootEdit(defaultRoot)
	if root == defaultRoot && l.find(defaultEdit.equal) != nil {
		return "", false
	}
	return root, found
}

// rootSources returns the container's sources in the order of envFrom, in which the last one wins.
func (c container) rootSources() []RootSource {
	var sources []RootSource
	for _, match := range podspec.Fields("envFrom").Items().Find(c.fields) {
		entry, _ := match.Value.(object)
		prefix, _ := entry["prefix"].(string)
		key, canSetRoot := strings.CutPrefix(rootEnvVar, prefix)
		if !canSetRoot {
			continue
		}
		for _, field := range []string{"configMapRef", "secretRef"} {
			if name, _, _ := unstructured.NestedString(entry, field, "name"); name != "" {
				sources = append(sources, RootSource{IsSecret: field == "secretRef", Name: name, Key: key})
			}
		}
	}
	return sources
}
