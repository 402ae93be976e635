package policy

import (
	"context"
	"maps"
	"path"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
)

// anyGroup is the group of a kind whose template computes the apiVersion.
const anyGroup = "*"

var (
	documentSeparator = regexp.MustCompile(`(?m)^---`)
	// literalKind captures the kind from a top-level line that has no template action.
	literalKind = regexp.MustCompile(`(?m)^kind: *["']?(\w+)["']? *(#.*)?\r?$`)
	// literalAPIVersion captures the group from a top-level line that has no template action.
	literalAPIVersion = regexp.MustCompile(`(?m)^apiVersion: *["']?(?:([\w.-]+)/)?\w+["']? *(#.*)?\r?$`)
)

// KindSet is a set of kinds.
type KindSet map[schema.GroupKind]bool

func (s KindSet) has(group, kind string) bool {
	return s[schema.GroupKind{Group: group, Kind: kind}] || s[schema.GroupKind{Group: anyGroup, Kind: kind}]
}

// TemplateKinds returns the kinds that are written in the templates of a chart and its dependencies.
// It reads the template source, so it also finds kinds that render only when a value enables them.
func TemplateKinds(c *chart.Chart) KindSet {
	kinds := KindSet{}
	for _, template := range c.Templates {
		for _, document := range documentSeparator.Split(string(template.Data), -1) {
			kinds.addFromDocument(document)
		}
	}
	for _, dependency := range c.Dependencies() {
		maps.Copy(kinds, TemplateKinds(dependency))
	}
	return kinds
}

// addFromDocument adds every combination of group and kind, because the branches of a template can hold several.
func (s KindSet) addFromDocument(document string) {
	var groups []string
	for _, match := range literalAPIVersion.FindAllStringSubmatch(document, -1) {
		groups = append(groups, match[1])
	}
	apiVersionLines := strings.Count("\n"+document, "\napiVersion:")
	if len(groups) == 0 || len(groups) < apiVersionLines {
		groups = append(groups, anyGroup)
	}

	for _, match := range literalKind.FindAllStringSubmatch(document, -1) {
		for _, group := range groups {
			s[schema.GroupKind{Group: group, Kind: match[1]}] = true
		}
	}
}

// RenderBaseline renders a chart without access to a cluster, and leaves the values that templates require empty.
// It omits whatever fails to render or parse, so a failure can only make a policy stricter.
func RenderBaseline(
	ctx context.Context,
	c *chart.Chart,
	values map[string]any,
	release common.ReleaseOptions,
	capabilities *common.Capabilities,
	mapper manifest.Mapper,
) []manifest.Object {
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil
	}
	const skipValidation = true
	input, err := util.ToRenderValuesWithSchemaValidation(c, values, release, capabilities, skipValidation)
	if err != nil {
		return nil
	}
	// In lint mode, the template function `required` does not fail.
	files, _ := engine.Engine{LintMode: true}.RenderWithContext(ctx, c, input)

	var objects []manifest.Object
	for name, text := range files {
		if path.Base(name) == "NOTES.txt" {
			continue
		}
		parsed, _ := manifest.Parse(strings.TrimSpace(text)+"\n", mapper, release.Namespace)
		objects = append(objects, parsed...)
	}
	return objects
}
