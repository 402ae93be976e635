package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	metadata "k8s.io/apimachinery/pkg/api/validation"
	labels "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/deploy/helm"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// IsScan is also true where the kind or the group is mistyped, so that Check can say so.
func (o Object) IsScan() bool {
	return strings.EqualFold(o.Kind, kusari.NamespaceScanKind) || o.Kind == "" && bytes.Contains(o.Raw, []byte(`"spec":`)) || strings.HasPrefix(o.APIVersion, kusari.GroupVersion.Group)
}

// Check returns a scan's plan, or what the API server or Stocktake would say against it.
func (o Object) Check(kinds podspec.Kinds) (plan *scanspec.Plan, problems []string) {
	if o.APIVersion != kusari.GroupVersion.String() || o.Kind != kusari.NamespaceScanKind {
		return nil, []string{fmt.Sprintf("apiVersion is %q and kind is %q: use %s and %s", o.APIVersion, o.Kind, kusari.GroupVersion, kusari.NamespaceScanKind)}
	}
	var (
		scan kusari.NamespaceScan
		// The schema is applied to whatever was written.
		loose map[string]any
	)
	unknown, err := json.UnmarshalStrict(o.Raw, &scan)
	for _, mistake := range unknown {
		problems = append(problems, mistake.Error()+": correct its spelling or its indentation")
	}
	if json.UnmarshalCaseSensitivePreserveInts(o.Raw, &loose) == nil {
		for _, mistake := range validate.NewSchemaValidator(specSchema(), nil, "spec", strfmt.Default).Validate(withoutNulls(loose["spec"])).Errors {
			problems = append(problems, strings.Replace(mistake.Error(), " in body", "", 1))
		}
	}
	if err != nil && len(problems) == 0 {
		problems = append(problems, err.Error())
	}
	if scan.GenerateName == "" && len(validation.IsDNS1123Subdomain(scan.Name)) > 0 {
		problems = append(problems, fmt.Sprintf("metadata.name is %q: use lower-case letters, digits, dots and dashes", scan.Name))
	}
	if scan.Namespace != "" && len(validation.IsDNS1123Label(scan.Namespace)) > 0 {
		problems = append(problems, fmt.Sprintf("metadata.namespace is %q: use lower-case letters, digits and dashes", scan.Namespace))
	}
	if scan.GenerateName != "" && len(metadata.NameIsDNSSubdomain(scan.GenerateName, true)) > 0 {
		problems = append(problems, fmt.Sprintf("metadata.generateName is %q: use lower-case letters, digits, dots and dashes", scan.GenerateName))
	}
	for _, mistake := range append(labels.ValidateLabels(scan.Labels, field.NewPath("metadata", "labels")), metadata.ValidateAnnotations(scan.Annotations, field.NewPath("metadata", "annotations"))...) {
		problems = append(problems, mistake.Error())
	}
	if len(problems) > 0 {
		return nil, slices.Compact(slices.Sorted(slices.Values(problems)))
	}
	plan, problem := scanspec.Parse(&scan.Spec)
	if problem == nil {
		_, _, problem = plan.Target.Kinds(kinds)
	}
	if problem != nil {
		return nil, []string{problem.Message}
	}
	return plan, nil
}

// withoutNulls drops the fields that were left blank, as the API server does.
func withoutNulls(value any) any {
	if fields, ok := value.(map[string]any); ok {
		for name, inner := range fields {
			if withoutNulls(inner) == nil {
				delete(fields, name)
			}
		}
	}
	return value
}

var specSchema = sync.OnceValue(func() *spec.Schema {
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema spec.Schema }
			}
		}
	}
	data, _ := helm.CRDs.ReadFile(helm.CRDDir + "/kusari.dev_namespacescans.yaml") // it is built in
	_ = yaml.Unmarshal(data, &crd)
	return new(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
})
