// Package crd generates a CustomResourceDefinition from a Helm chart. It does no I/O.
package crd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/projection"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// storageVersion is the CRD version that instances are stored in. It is never served, and its schema neither
// prunes nor defaults. Served versions can therefore be added and removed without a storage migration.
const storageVersion = "vacuum"

type (
	crdVersion = apiextensions.CustomResourceDefinitionVersion
	column     = apiextensions.CustomResourceColumnDefinition
)

var wordPattern = regexp.MustCompile(`[A-Za-z0-9]+`)

// Name returns the name of the generated CRD that has the plural resource name.
func Name(plural string) string { return plural + "." + v1alpha1.InstanceGroup }

// Names returns the names of a chart's kind. The kind is the chart's name in PascalCase.
func Names(chartName string) apiextensions.CustomResourceDefinitionNames {
	var kind string
	for _, word := range wordPattern.FindAllString(chartName, -1) {
		kind += strings.ToUpper(word[:1]) + word[1:]
	}
	return apiextensions.CustomResourceDefinitionNames{
		Kind:       kind,
		ListKind:   kind + "List",
		Singular:   strings.ToLower(kind),
		Plural:     strings.ToLower(flect.Pluralize(kind)),
		Categories: []string{"compositions"},
	}
}

// Update changes the CRD to serve a version for the chart. It removes every other served version that
// is not named in keep, unless objects may be stored in it.
// The typed status fields become printer columns.
func Update(
	crd *apiextensions.CustomResourceDefinition, c *chart.Chart, keep []string, fields []v1alpha1.StatusField,
) error {
	spec, err := chartSchema(c)
	if err != nil {
		return err
	}

	name := v1alpha1.APIVersionOf(c.Metadata.Version)
	// Krateo stores objects in a served version, and the API server refuses to remove such a version.
	keep = slices.Concat(keep, crd.Status.StoredVersions)
	previous := slices.DeleteFunc(slices.Clone(crd.Spec.Versions), func(version crdVersion) bool {
		return version.Name == storageVersion
	})
	others := slices.DeleteFunc(slices.Clone(previous), func(version crdVersion) bool {
		return version.Name == name || !slices.Contains(keep, version.Name)
	})

	// A client can write an instance through any served version, so each version must preserve the others' fields.
	versions := []crdVersion{newStorageVersion()}
	for _, other := range others {
		otherSpec := specOf(other)
		versions = append(versions, newServedVersion(other.Name, widen(*otherSpec.DeepCopy(), spec), fields))
	}
	// Instances can also have values from a version that this update replaces or removes.
	for _, version := range previous {
		spec = widen(spec, specOf(version))
	}

	crd.Spec.Group = v1alpha1.InstanceGroup
	crd.Spec.Scope = apiextensions.NamespaceScoped
	crd.Spec.Names = Names(c.Name())
	crd.Spec.Conversion = &apiextensions.CustomResourceConversion{Strategy: apiextensions.NoneConverter}
	crd.Spec.Versions = append(versions, newServedVersion(name, spec, fields))
	return nil
}

// chartSchema returns the schema of an instance's spec, or an InvalidChart error.
func chartSchema(c *chart.Chart) (props, error) {
	if len(c.Schema) == 0 {
		return props{}, reasons.InvalidChart.Errorf(
			"The chart %s has no values.schema.json. Add one, because the CRD is generated from it.", c.Name())
	}
	unusable := func(err error) error {
		return reasons.InvalidChart.Errorf("The values.schema.json of the chart %s cannot be used: %v.", c.Name(), err)
	}

	if err := checkRefsAreLocal(c); err != nil {
		return props{}, unusable(err)
	}
	spec, err := convertSchema(c.Schema, c.Values)
	if err != nil {
		return props{}, unusable(err)
	}
	return spec, nil
}

func specOf(version crdVersion) props { return version.Schema.OpenAPIV3Schema.Properties["spec"] }

func newStorageVersion() crdVersion {
	root := &props{Type: "object", XPreserveUnknownFields: new(true)}
	return crdVersion{
		Name:    storageVersion,
		Storage: true,
		Schema:  &apiextensions.CustomResourceValidation{OpenAPIV3Schema: root},
	}
}

func newServedVersion(name string, spec props, fields []v1alpha1.StatusField) crdVersion {
	status := props{
		Type:                   "object",
		XPreserveUnknownFields: new(true),
		Description: "The status holds " + strings.Join(v1alpha1.InstanceStatusFields, ", ") +
			", and the fields from the definition's statusDataTemplate.",
	}
	root := &props{Type: "object", Properties: map[string]props{"spec": spec, "status": status}}
	if len(spec.Required) > 0 {
		root.Required = []string{"spec"}
	}

	return crdVersion{
		Name:                     name,
		Served:                   true,
		Schema:                   &apiextensions.CustomResourceValidation{OpenAPIV3Schema: root},
		AdditionalPrinterColumns: printerColumns(fields),
		Subresources: &apiextensions.CustomResourceSubresources{
			Status: &apiextensions.CustomResourceSubresourceStatus{},
		},
	}
}

func printerColumns(fields []v1alpha1.StatusField) []column {
	const conditionPath = `.status.conditions[?(@.type=="%s")].%s`
	columns := []column{
		{Name: "Ready", Type: "string", JSONPath: fmt.Sprintf(conditionPath, v1alpha1.ConditionReady, "status")},
		{Name: "Sync", Type: "string", JSONPath: fmt.Sprintf(conditionPath, v1alpha1.ConditionSynced, "reason")},
		{Name: "Chart", Type: "string", JSONPath: ".status.helmChartVersion"},
	}

	for _, field := range fields {
		path, err := projection.ParsePath(field.ForPath)
		if err != nil || !isScalar(field.Type) {
			continue
		}
		columns = append(columns, column{
			Name:     path[len(path)-1],
			Type:     field.Type,
			JSONPath: ".status." + strings.Join(path, "."),
		})
	}
	return append(columns, column{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"})
}

func isScalar(jsonType string) bool {
	return jsonType != "" && jsonType != "object" && jsonType != "array"
}
