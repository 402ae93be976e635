package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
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

// LooksLikeScan reports whether the object seems to be meant as a NamespaceScan. It tolerates a mistyped or missing
// kind or apiVersion, so that Validate can report the mistake.
func (o Object) LooksLikeScan() bool {
	hasSpecButNoKind := o.Kind == "" && bytes.Contains(o.Raw, []byte(`"spec":`))
	return strings.EqualFold(o.Kind, kusari.NamespaceScanKind) ||
		strings.HasPrefix(o.APIVersion, kusari.GroupVersion.Group) ||
		hasSpecButNoKind
}

// Validate returns the parsed spec of a valid NamespaceScan. Otherwise it returns the problems that the API server
// or Stocktake would report.
func (o Object) Validate(kinds podspec.Kinds) (parsed *scanspec.Spec, problems []string) {
	if o.APIVersion != kusari.GroupVersion.String() || o.Kind != kusari.NamespaceScanKind {
		return nil, []string{fmt.Sprintf("apiVersion is %q and kind is %q: use %s and %s",
			o.APIVersion, o.Kind, kusari.GroupVersion, kusari.NamespaceScanKind)}
	}

	scan, problems := decodeScan(o.Raw)
	problems = append(problems, metadataProblems(&scan.ObjectMeta)...)
	if len(problems) > 0 {
		slices.Sort(problems)
		return nil, slices.Compact(problems)
	}

	parsed, problem := scanspec.Parse(&scan.Spec)
	if problem == nil {
		_, _, problem = parsed.Target.Kinds(kinds)
	}
	if problem != nil {
		return nil, []string{problem.Message}
	}
	return parsed, nil
}

// decodeScan decodes as much as it can, and reports unknown fields and violations of the CRD's schema.
func decodeScan(raw []byte) (scan *kusari.NamespaceScan, problems []string) {
	scan = &kusari.NamespaceScan{}
	unknownFields, decodeErr := json.UnmarshalStrict(raw, scan)
	for _, err := range unknownFields {
		problems = append(problems, err.Error()+": correct its spelling or its indentation")
	}
	problems = append(problems, schemaProblems(raw)...)

	// The schema describes a value of the wrong type better than the decoder does.
	if decodeErr != nil && len(problems) == 0 {
		problems = append(problems, decodeErr.Error())
	}
	return scan, problems
}

func schemaProblems(raw []byte) []string {
	var object map[string]any
	if json.UnmarshalCaseSensitivePreserveInts(raw, &object) != nil {
		return nil
	}
	deleteNulls(object["spec"])

	var problems []string
	validator := validate.NewSchemaValidator(specSchema(), nil, "spec", strfmt.Default)
	for _, err := range validator.Validate(object["spec"]).Errors {
		problems = append(problems, strings.Replace(err.Error(), " in body", "", 1))
	}
	return problems
}

func metadataProblems(meta *metav1.ObjectMeta) []string {
	var problems []string
	if meta.GenerateName == "" && len(validation.IsDNS1123Subdomain(meta.Name)) > 0 {
		problems = append(problems,
			fmt.Sprintf("metadata.name is %q: use lower-case letters, digits, dots and dashes", meta.Name))
	}
	if meta.Namespace != "" && len(validation.IsDNS1123Label(meta.Namespace)) > 0 {
		problems = append(problems,
			fmt.Sprintf("metadata.namespace is %q: use lower-case letters, digits and dashes", meta.Namespace))
	}
	if meta.GenerateName != "" && len(apivalidation.NameIsDNSSubdomain(meta.GenerateName, true)) > 0 {
		problems = append(problems, fmt.Sprintf(
			"metadata.generateName is %q: use lower-case letters, digits, dots and dashes", meta.GenerateName))
	}

	labelErrs := metav1validation.ValidateLabels(meta.Labels, field.NewPath("metadata", "labels"))
	annotationErrs := apivalidation.ValidateAnnotations(meta.Annotations, field.NewPath("metadata", "annotations"))
	for _, err := range slices.Concat(labelErrs, annotationErrs) {
		problems = append(problems, err.Error())
	}
	return problems
}

// deleteNulls removes the fields that were left blank from nested objects, as the API server does.
func deleteNulls(value any) {
	fields, _ := value.(map[string]any)
	for name, inner := range fields {
		if inner == nil {
			delete(fields, name)
		}
		deleteNulls(inner)
	}
}

// specSchema returns the OpenAPI schema of a NamespaceScan's spec.
var specSchema = sync.OnceValue(func() *spec.Schema {
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema spec.Schema }
			}
		}
	}
	// The CRD is generated and embedded, so it can always be read and parsed.
	data, _ := helm.CRDs.ReadFile(helm.CRDDir + "/kusari.dev_namespacescans.yaml")
	_ = yaml.Unmarshal(data, &crd)
	return new(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
})
