package podspec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The types of Mapping.
const (
	// PodSpecSlice has a path to a list of containers.
	PodSpecSlice = "PodSpecSlice"
	// SecretPath has a path to where the name of a Secret goes. Only a binding takes it.
	SecretPath = "SecretPath"
)

// Mapping says where some resources keep their containers. It is an item of the chart's workloadMappings.
type Mapping struct {
	Type string `json:"type"`
	Path string `json:"path"`
	// Resources are each written <plural>.<group>/<version>.
	Resources []string `json:"resources"`
}

// Kind is a resource that has pod templates.
type Kind struct {
	Resource schema.GroupVersionResource
	Paths    []Path
}

// Kinds lists the built-in kinds first.
type Kinds []*Kind

var builtIn = []Mapping{
	{PodSpecSlice, ".spec.template.spec.containers", []string{"deployments.apps/v1", "statefulsets.apps/v1", "daemonsets.apps/v1", "replicasets.apps/v1", "jobs.batch/v1"}},
	{PodSpecSlice, ".spec.jobTemplate.spec.template.spec.containers", []string{"cronjobs.batch/v1"}},
}

var shortNames = map[string]string{"po": "pods", "deploy": "deployments", "sts": "statefulsets", "ds": "daemonsets", "rs": "replicasets", "cj": "cronjobs"}

var resourceText = regexp.MustCompile(`^([a-z0-9-]+)(?:\.([a-z0-9.-]+))?/(v[a-z0-9]+)$`)

// Compile returns the built-in kinds and those of the mappings. A resource may have several paths.
func Compile(mappings []Mapping) (kinds Kinds, err error) {
	for _, mapping := range slices.Concat(builtIn, mappings) {
		path, err := Parse(mapping.Path)
		if err != nil {
			return nil, err
		} else if mapping.Type != PodSpecSlice {
			return nil, fmt.Errorf("the type of %s is %q: only %s says where containers are", mapping.Path, mapping.Type, PodSpecSlice)
		}
		for _, text := range mapping.Resources {
			match := resourceText.FindStringSubmatch(text)
			if match == nil {
				return nil, fmt.Errorf("%q is not a resource: write its plural, group and version, as in rollouts.argoproj.io/v1alpha1", text)
			}
			resource := schema.GroupVersionResource{Resource: match[1], Group: match[2], Version: match[3]}
			if resource.Group == "core" {
				resource.Group = ""
			}
			i := slices.IndexFunc(kinds, func(kind *Kind) bool { return kind.Resource.GroupResource() == resource.GroupResource() })
			if i < 0 {
				i, kinds = len(kinds), append(kinds, &Kind{Resource: resource})
			} else if kinds[i].Resource != resource {
				return nil, fmt.Errorf("%s is also mapped at %s: choose one version", text, kinds[i].Resource.Version)
			}
			kinds[i].Paths = append(kinds[i].Paths, path)
		}
	}
	return kinds, nil
}

var versionText = regexp.MustCompile(`^v[0-9]+((alpha|beta)[0-9]+)?$`)

// SplitKind reads Deployment.apps, Deployment.v1.apps, deployments.apps/v1, apps/Deployment and
// apps/v1/Deployment alike. It drops the version, and gives lower case.
func SplitKind(text string) (name, group string) {
	parts := slices.DeleteFunc(strings.Split(strings.ToLower(strings.TrimSpace(text)), "/"), versionText.MatchString)
	if len(parts) == 2 {
		return parts[1], parts[0]
	}
	name, group, _ = strings.Cut(strings.Join(parts, "/"), ".")
	if version, rest, _ := strings.Cut(group, "."); versionText.MatchString(version) {
		group = rest
	}
	return name, group
}

// IsNameOf reports whether a lower-case name is the singular, the plural or the short name of a resource.
func IsNameOf(name, resource string) bool {
	return slices.Contains([]string{name, name + "s", name + "es", strings.TrimSuffix(name, "y") + "ies", shortNames[name]}, resource)
}

// Find reads a kind as people type it: singular or plural, in any case, with or without its group.
func (k Kinds) Find(text string) (*Kind, error) {
	name, group := SplitKind(text)
	var found Kinds
	for _, kind := range k {
		if IsNameOf(name, kind.Resource.Resource) && (group == "" || group == kind.Resource.Group) {
			found = append(found, kind)
		}
	}
	switch {
	case len(found) == 0:
		return nil, errors.New("that kind is not known; add it to the chart's workloadMappings, or use one of pods, " + k.String())
	// As for kubectl, a bare name means the built-in kind.
	case len(found) > 1 && found[0].Resource.Group != "apps" && found[0].Resource.Group != "batch":
		return nil, errors.New("several kinds have that name; use one of " + found.String())
	}
	return found[0], nil
}

func (k Kinds) String() string {
	names := make([]string, len(k))
	for i, kind := range k {
		names[i] = kind.Resource.GroupResource().String()
	}
	return strings.Join(names, ", ")
}
