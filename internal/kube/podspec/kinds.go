package podspec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The values of Mapping.Type.
const (
	// PodSpecSlice means that the path leads to a list of containers.
	PodSpecSlice = "PodSpecSlice"
	// SecretPath means that the path leads to a field for the name of a Secret. Only the binder add-on accepts it.
	SecretPath = "SecretPath"
)

// Mapping says where some resources keep their containers. It is an item of the chart's workloadMappings.
type Mapping struct {
	Type string `json:"type"`
	Path string `json:"path"`
	// Resources are each written as <plural>.<group>/<version>.
	Resources []string `json:"resources"`
}

// Kind is a resource that has pod templates.
type Kind struct {
	Resource schema.GroupVersionResource
	// Paths lead to the lists of containers.
	Paths []Path
}

// Kinds lists the known kinds of workload. The built-in kinds come first.
type Kinds []*Kind

var builtInMappings = []Mapping{
	{
		Type: PodSpecSlice,
		Path: ".spec.template.spec.containers",
		Resources: []string{
			"deployments.apps/v1", "statefulsets.apps/v1", "daemonsets.apps/v1", "replicasets.apps/v1", "jobs.batch/v1",
		},
	},
	{
		Type:      PodSpecSlice,
		Path:      ".spec.jobTemplate.spec.template.spec.containers",
		Resources: []string{"cronjobs.batch/v1"},
	},
}

var resourceByShortName = map[string]string{
	"po":     "pods",
	"deploy": "deployments",
	"sts":    "statefulsets",
	"ds":     "daemonsets",
	"rs":     "replicasets",
	"cj":     "cronjobs",
}

var (
	resourcePattern = regexp.MustCompile(`^([a-z0-9-]+)(?:\.([a-z0-9.-]+))?/(v[a-z0-9]+)$`)
	versionPattern  = regexp.MustCompile(`^v[0-9]+((alpha|beta)[0-9]+)?$`)
)

// Compile returns the built-in kinds, followed by the kinds in mappings. A resource that appears in several mappings
// gets several paths.
func Compile(mappings []Mapping) (Kinds, error) {
	var kinds Kinds
	for _, mapping := range slices.Concat(builtInMappings, mappings) {
		path, err := Parse(mapping.Path)
		if err != nil {
			return nil, err
		}
		if mapping.Type != PodSpecSlice {
			return nil, fmt.Errorf("the type of %s is %q: only %s says where containers are",
				mapping.Path, mapping.Type, PodSpecSlice)
		}

		for _, resource := range mapping.Resources {
			kinds, err = kinds.withPath(resource, path)
			if err != nil {
				return nil, err
			}
		}
	}
	return kinds, nil
}

// withPath adds a path to the kind of a resource, and appends the kind if it is new.
func (k Kinds) withPath(resourceText string, path Path) (Kinds, error) {
	resource, err := parseResource(resourceText)
	if err != nil {
		return nil, err
	}

	for _, kind := range k {
		if kind.Resource.GroupResource() != resource.GroupResource() {
			continue
		}
		if kind.Resource.Version != resource.Version {
			return nil, fmt.Errorf("%s is also mapped at %s: choose one version", resourceText, kind.Resource.Version)
		}
		kind.Paths = append(kind.Paths, path)
		return k, nil
	}
	return append(k, &Kind{Resource: resource, Paths: []Path{path}}), nil
}

func parseResource(text string) (schema.GroupVersionResource, error) {
	match := resourcePattern.FindStringSubmatch(text)
	if match == nil {
		return schema.GroupVersionResource{}, fmt.Errorf(
			"%q is not a resource: write its plural, group and version, as in rollouts.argoproj.io/v1alpha1", text)
	}

	resource := schema.GroupVersionResource{Resource: match[1], Group: match[2], Version: match[3]}
	if resource.Group == "core" {
		resource.Group = ""
	}
	return resource, nil
}

// SplitKind returns the name and the API group of a kind in lower case, and drops the version. It accepts Deployment,
// Deployment.apps, Deployment.v1.apps, deployments.apps/v1, apps/Deployment and apps/v1/Deployment.
func SplitKind(text string) (name, group string) {
	parts := strings.Split(strings.ToLower(strings.TrimSpace(text)), "/")
	parts = slices.DeleteFunc(parts, versionPattern.MatchString)
	if len(parts) == 2 {
		return parts[1], parts[0]
	}

	name, group, _ = strings.Cut(strings.Join(parts, "/"), ".")
	version, rest, _ := strings.Cut(group, ".")
	if versionPattern.MatchString(version) {
		return name, rest
	}
	return name, group
}

// IsNameOf reports whether a lower-case name is the singular, the plural or the short name of a resource.
func IsNameOf(name, resource string) bool {
	plurals := []string{name, name + "s", name + "es", strings.TrimSuffix(name, "y") + "ies", resourceByShortName[name]}
	return slices.Contains(plurals, resource)
}

// Find looks up a kind by a name that a user typed: singular or plural, in any case, with or without its group.
func (k Kinds) Find(text string) (*Kind, error) {
	name, group := SplitKind(text)
	var matches Kinds
	for _, kind := range k {
		if IsNameOf(name, kind.Resource.Resource) && (group == "" || group == kind.Resource.Group) {
			matches = append(matches, kind)
		}
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("that kind is not known; add it to the chart's workloadMappings, or use one of pods, %s", k)
	}

	// As in kubectl, a built-in kind takes precedence over a custom kind with the same name.
	first := matches[0]
	builtIn := first.Resource.Group == "apps" || first.Resource.Group == "batch"
	if len(matches) > 1 && !builtIn {
		return nil, fmt.Errorf("several kinds have that name; use one of %s", matches)
	}
	return first, nil
}

// String returns a comma-separated list of the resources and their groups.
func (k Kinds) String() string {
	names := make([]string, len(k))
	for i, kind := range k {
		names[i] = kind.Resource.GroupResource().String()
	}
	return strings.Join(names, ", ")
}
