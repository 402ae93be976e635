// Package policy limits the objects that an instance's values can make a chart render.
//
// The composer grants an instance whatever RBAC its rendered objects need. Without these limits,
// anyone who can write an instance could use the composer's permissions.
package policy

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// AllNamespaces is the namespace of an ObjectRule that matches every namespace.
const AllNamespaces = "*"

// postRenderAnnotation is added by Helm to the objects that it passes to a post-renderer. The baseline lacks it.
const postRenderAnnotation = "postrenderer.helm.sh/postrender-filename"

// Policy authorizes the rendered objects of one instance.
type Policy struct {
	// Namespace is the instance's namespace.
	Namespace string
	// Allowed holds the definition's spec.permissions.objects.
	Allowed []v1alpha1.ObjectRule
	// TemplateKinds holds the kinds that are written in the chart's templates.
	TemplateKinds KindSet
	// Baseline returns the objects that the chart renders without the instance's values.
	// It is called only if no cheaper rule allows an object.
	Baseline func() []manifest.Object
}

// Authorize returns a NotPermitted error for the first object that the policy does not allow.
//
// In the instance's namespace, values may add or change objects of any kind that the chart uses. RBAC objects,
// and objects outside that namespace, must match the baseline. An Allowed rule exempts an object from both limits.
func (p Policy) Authorize(objects []manifest.Object) error {
	for _, object := range objects {
		if !p.allows(object) {
			return reasons.NotPermitted.Errorf(
				"The instance's values add or change the %s, which the definition's spec.permissions.objects does not allow.",
				object.Ref)
		}
	}
	return nil
}

func (p Policy) allows(object manifest.Object) bool {
	ref := object.Ref
	if Matches(p.Allowed, ref, p.Namespace) {
		return true
	}

	privileged := ref.Namespace != p.Namespace || ref.GVR().Group == rbacv1.GroupName
	if privileged {
		return p.matchesBaseline(object)
	}
	return p.TemplateKinds.has(ref.GVR().Group, ref.Kind) || p.baselineHasKindOf(ref)
}

func (p Policy) baselineHasKindOf(ref v1alpha1.ObjectRef) bool {
	return slices.ContainsFunc(p.Baseline(), func(base manifest.Object) bool {
		return base.Ref.Namespace == ref.Namespace && base.Ref.GVR().GroupResource() == ref.GVR().GroupResource()
	})
}

func (p Policy) matchesBaseline(object manifest.Object) bool {
	return slices.ContainsFunc(p.Baseline(), func(base manifest.Object) bool {
		return base.Ref.Is(object.Ref) && equality.Semantic.DeepEqual(p.protectedFields(base), p.protectedFields(object))
	})
}

// protectedFields returns the fields that values must not change. Outside the instance's namespace they include
// the metadata, because a label there could aggregate a ClusterRole or relax Pod Security for a Namespace.
func (p Policy) protectedFields(object manifest.Object) map[string]any {
	fields := object.DeepCopy().Object
	if object.Ref.Namespace == p.Namespace {
		delete(fields, "metadata")
		return fields
	}

	unstructured.RemoveNestedField(fields, "metadata", "annotations", postRenderAnnotation)
	annotations, _, _ := unstructured.NestedMap(fields, "metadata", "annotations")
	if len(annotations) == 0 {
		unstructured.RemoveNestedField(fields, "metadata", "annotations")
	}
	return fields
}

// Matches reports whether any of the rules matches the object. A rule without a namespace
// matches cluster-scoped objects and objects in instanceNamespace.
func Matches(rules []v1alpha1.ObjectRule, ref v1alpha1.ObjectRef, instanceNamespace string) bool {
	return slices.ContainsFunc(rules, func(rule v1alpha1.ObjectRule) bool {
		if rule.Kind != ref.Kind || rule.Group != ref.GVR().Group {
			return false
		}
		if rule.Namespace == "" {
			return ref.Namespace == "" || ref.Namespace == instanceNamespace
		}
		return rule.Namespace == AllNamespaces || rule.Namespace == ref.Namespace
	})
}
