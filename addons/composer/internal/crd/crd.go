// Package crd makes a CustomResourceDefinition of a chart. It does no I/O.
package crd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/project"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// storage is the version that instances are stored in. It is never served, and has no schema that
// could prune or default them, so served versions come and go with no migration.
const storage = "vacuum"

var word = regexp.MustCompile(`[A-Za-z0-9]+`)

// Names returns those of a chart's kind, which is its name in PascalCase.
func Names(chartName string) apiextensions.CustomResourceDefinitionNames {
	var kind string
	for _, part := range word.FindAllString(chartName, -1) {
		kind += strings.ToUpper(part[:1]) + part[1:]
	}
	return apiextensions.CustomResourceDefinitionNames{
		Kind: kind, ListKind: kind + "List", Singular: strings.ToLower(kind), Plural: strings.ToLower(flect.Pluralize(kind)), Categories: []string{"compositions"},
	}
}

// Offer makes crd serve the chart, and of its other versions those that are kept.
func Offer(crd *apiextensions.CustomResourceDefinition, offered *chart.Chart, kept []string, fields []v1alpha1.StatusField) error {
	if len(offered.Schema) == 0 {
		return reasons.InvalidChart.Errorf("The chart %s has no values.schema.json, which the kind is made from. Add one.", offered.Name())
	}
	spec, err := specSchema(offered.Schema, offered.Values)
	if err = cmp.Or(checkRefs(offered), err); err != nil {
		return reasons.InvalidChart.Errorf("The values.schema.json of the chart %s cannot be used: %v.", offered.Name(), err)
	}
	name := v1alpha1.APIVersionOf(offered.Metadata.Version)
	versions := []apiextensions.CustomResourceDefinitionVersion{{
		Name: storage, Storage: true, Schema: &apiextensions.CustomResourceValidation{OpenAPIV3Schema: &props{Type: "object", XPreserveUnknownFields: new(true)}},
	}}
	for _, old := range crd.Spec.Versions {
		if old.Name != name && slices.Contains(kept, old.Name) {
			earlier := old.Schema.OpenAPIV3Schema.Properties["spec"]
			versions = append(versions, served(old.Name, widen(*earlier.DeepCopy(), spec), fields))
		}
	}
	for _, old := range crd.Spec.Versions {
		if old.Name != name && slices.Contains(kept, old.Name) {
			spec = widen(spec, old.Schema.OpenAPIV3Schema.Properties["spec"])
		}
	}
	crd.Spec.Group, crd.Spec.Scope, crd.Spec.Names = v1alpha1.InstanceGroup, apiextensions.NamespaceScoped, Names(offered.Name())
	crd.Spec.Versions = append(versions, served(name, spec, fields))
	return nil
}

func served(name string, spec props, fields []v1alpha1.StatusField) apiextensions.CustomResourceDefinitionVersion {
	root := &props{Type: "object", Properties: map[string]props{"spec": spec, "status": {
		Type: "object", XPreserveUnknownFields: new(true), Description: strings.Join(v1alpha1.InstanceStatusFields, ", ") + ", and what the definition projects.",
	}}}
	if len(spec.Required) > 0 {
		root.Required = []string{"spec"}
	}
	return apiextensions.CustomResourceDefinitionVersion{
		Name: name, Served: true, Schema: &apiextensions.CustomResourceValidation{OpenAPIV3Schema: root}, AdditionalPrinterColumns: columns(fields),
		Subresources: &apiextensions.CustomResourceSubresources{Status: &apiextensions.CustomResourceSubresourceStatus{}},
	}
}

func columns(fields []v1alpha1.StatusField) (all []apiextensions.CustomResourceColumnDefinition) {
	add := func(name, kind, path string) {
		all = append(all, apiextensions.CustomResourceColumnDefinition{Name: name, Type: kind, JSONPath: path})
	}
	condition := `.status.conditions[?(@.type=="%s")].%s`
	add("Ready", "string", fmt.Sprintf(condition, v1alpha1.ConditionReady, "status"))
	add("Sync", "string", fmt.Sprintf(condition, v1alpha1.ConditionSynced, "reason"))
	add("Chart", "string", ".status.helmChartVersion")
	for _, field := range fields {
		if path, err := project.Path(field.ForPath); err == nil && field.Type != "" && field.Type != "object" && field.Type != "array" {
			add(path[len(path)-1], field.Type, ".status."+strings.Join(path, "."))
		}
	}
	add("Age", "date", ".metadata.creationTimestamp")
	return all
}
