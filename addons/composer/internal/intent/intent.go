// Package intent says whether what an instance's values have made of a chart is what its definition meant.
package intent

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// Intent is one instance's.
type Intent struct {
	Namespace string
	Allowed   []v1alpha1.ObjectRule
	// Kinds are those that the chart's templates spell out.
	Kinds map[schema.GroupKind]bool
	// Baseline returns what the chart renders with none of the instance's values. It is called only when needed.
	Baseline func() []manifest.Object
}

// Check lets values shape the chart's own kinds in the instance's namespace. RBAC objects, and
// all that is outside the namespace, have to be as they are without those values.
func (i Intent) Check(objects []manifest.Object) error {
	for _, object := range objects {
		ref := object.Ref
		ordinary := ref.Namespace == i.Namespace && ref.GVR().Group != rbacv1.GroupName
		written := i.Kinds[schema.GroupKind{Group: ref.GVR().Group, Kind: ref.Kind}] || i.Kinds[schema.GroupKind{Group: anyGroup, Kind: ref.Kind}]
		if Allows(i.Allowed, ref, i.Namespace) || ordinary && written {
			continue
		}
		if !slices.ContainsFunc(i.Baseline(), func(plain manifest.Object) bool {
			if ordinary {
				return plain.Ref.Namespace == ref.Namespace && plain.Ref.GVR().GroupResource() == ref.GVR().GroupResource()
			}
			return plain.Ref.Is(ref) && equality.Semantic.DeepEqual(i.essence(plain), i.essence(object))
		}) {
			return reasons.NotPermitted.Errorf("Its values add or change the %s, which takes an entry in the definition's spec.permissions.objects.", ref)
		}
	}
	return nil
}

// essence keeps the labels of an object outside the namespace, where one could aggregate a role or lift Pod Security.
func (i Intent) essence(object manifest.Object) map[string]any {
	fields := object.DeepCopy().Object
	if object.Ref.Namespace == i.Namespace {
		delete(fields, "metadata")
		return fields
	}
	unstructured.RemoveNestedField(fields, "metadata", "annotations", "postrenderer.helm.sh/postrender-filename")
	if annotations, _, _ := unstructured.NestedMap(fields, "metadata", "annotations"); len(annotations) == 0 {
		unstructured.RemoveNestedField(fields, "metadata", "annotations")
	}
	return fields
}

// Allows says whether a rule matches an object, for an instance in a namespace.
func Allows(rules []v1alpha1.ObjectRule, ref v1alpha1.ObjectRef, namespace string) bool {
	return slices.ContainsFunc(rules, func(rule v1alpha1.ObjectRule) bool {
		return rule.Kind == ref.Kind && rule.Group == ref.GVR().Group &&
			(rule.Namespace == "*" || rule.Namespace == ref.Namespace || rule.Namespace == "" && ref.Namespace == namespace)
	})
}

// anyGroup stands for an apiVersion that a template computes.
const anyGroup = "*"

var (
	separator   = regexp.MustCompile(`(?m)^---`)
	kindLine    = regexp.MustCompile(`(?m)^kind: *["']?(\w+)["']? *(#.*)?\r?$`)
	versionLine = regexp.MustCompile(`(?m)^apiVersion: *["']?(?:([\w.-]+)/)?\w+["']? *(#.*)?\r?$`)
)

// Kinds finds those in a chart's templates, including the ones that a value has to turn on.
func Kinds(c *chart.Chart) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, template := range c.Templates {
		for _, document := range separator.Split(string(template.Data), -1) {
			versions := versionLine.FindAllStringSubmatch(document, -1)
			computed := len(versions) == 0 || len(versions) < strings.Count("\n"+document, "\napiVersion:")
			for _, kind := range kindLine.FindAllStringSubmatch(document, -1) {
				if computed {
					kinds[schema.GroupKind{Group: anyGroup, Kind: kind[1]}] = true
				}
				for _, version := range versions {
					kinds[schema.GroupKind{Group: version[1], Kind: kind[1]}] = true
				}
			}
		}
	}
	for _, dependency := range c.Dependencies() {
		maps.Copy(kinds, Kinds(dependency))
	}
	return kinds
}

// Baseline renders a chart with no cluster, and with required values left empty. What fails to render shows no intent.
func Baseline(ctx context.Context, c *chart.Chart, values map[string]any, release common.ReleaseOptions, capabilities *common.Capabilities, mapper manifest.Mapper) (objects []manifest.Object) {
	if chartutil.ProcessDependencies(c, values) != nil {
		return nil
	}
	input, err := util.ToRenderValuesWithSchemaValidation(c, values, release, capabilities, true)
	if err != nil {
		return nil
	}
	files, _ := engine.Engine{LintMode: true}.RenderWithContext(ctx, c, input)
	for name, text := range files {
		if path.Base(name) != "NOTES.txt" {
			parsed, _ := manifest.Parse(strings.TrimSpace(text)+"\n", mapper, release.Namespace)
			objects = append(objects, parsed...)
		}
	}
	return objects
}
