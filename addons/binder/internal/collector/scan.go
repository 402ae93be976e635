package collector

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// scanValues returns a NamespaceScan's output location, the data of its consumer Secret, and the connection details
// for its events. It ignores service.binding annotations, because one could refer to the uploader's Secret.
func (c Collector) scanValues(ctx context.Context, object *unstructured.Unstructured) (Values, error) {
	var scan kusari.NamespaceScan
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &scan); err != nil {
		return nil, err
	}
	spec, err := parseScanSpec(scan.Name, &scan.Spec)
	if err != nil {
		return nil, err
	}
	spec, err = c.grantedSpec(ctx, &scan, spec)
	if err != nil {
		return nil, err
	}

	values, err := c.consumerCredentials(ctx, object, &scan, spec)
	if err != nil {
		return nil, err
	}

	events, err := c.NATS.ConnectionDetails(c.Binding, scan.Name)
	if err != nil {
		return nil, err
	}
	maps.Copy(values, events)

	for key, value := range outputValues(&scan, spec, values) {
		if trimmed := strings.TrimSpace(value); trimmed != "" {
			values[key] = trimmed
		}
	}
	return values, nil
}

func parseScanSpec(scanName string, spec *kusari.NamespaceScanSpec) (*scanspec.Spec, error) {
	parsed, problem := scanspec.Parse(spec)
	if problem != nil {
		return nil, reasons.NoBindingData.Errorf("The NamespaceScan %s is invalid: %s", scanName, problem.Message)
	}
	return parsed, nil
}

// outputValues describes the scan and its output. Some of the values may be empty.
func outputValues(scan *kusari.NamespaceScan, spec *scanspec.Spec, credentials Values) Values {
	output := spec.Output
	return Values{
		"type":     "stocktake",
		"scan":     scan.Namespace + "/" + scan.Name,
		"format":   string(spec.Format),
		"location": strings.TrimSuffix(string(output.Type)+"://"+output.Root+"/"+output.Prefix, "/"),
		"region":   output.Region,

		// An S3 Secret may use either the AWS_* key names or these. Consumers should need to know only one set.
		"endpoint":          cmp.Or(output.Endpoint, credentials["AWS_ENDPOINT_URL_S3"], credentials["AWS_ENDPOINT_URL"]),
		"access-key-id":     credentials["AWS_ACCESS_KEY_ID"],
		"secret-access-key": credentials["AWS_SECRET_ACCESS_KEY"],
		"session-token":     credentials["AWS_SESSION_TOKEN"],
	}
}

// consumerCredentials returns the data of the scan's consumer Secret. A scan that writes to a PVC or to the built-in
// store needs none.
func (c Collector) consumerCredentials(
	ctx context.Context, object *unstructured.Unstructured, scan *kusari.NamespaceScan, spec *scanspec.Spec,
) (Values, error) {
	consumerKey := client.ObjectKey{
		Namespace: scan.Namespace,
		Name:      strings.TrimSpace(scan.Spec.Output.ConsumerSecretName),
	}
	if consumerKey.Name == "" {
		if spec.Output.Type == kusari.OutputPVC || spec.Output.Type == kusari.OutputCatalog {
			return Values{}, nil
		}
		return nil, reasons.NoBindingData.Errorf("The NamespaceScan %s has no spec.output.consumerSecretName. "+
			"Set it to a Secret with read-only credentials in the scan's namespace.", scan.Name)
	}

	data, err := c.referencedData(ctx, object, Secrets, consumerKey.Name)
	if err != nil {
		return nil, err
	}

	uploaderKey := spec.OutputSecret(scan, c.ReleaseNamespace)
	exposesUploader := consumerKey == uploaderKey
	if !exposesUploader && uploaderKey.Name != "" {
		exposesUploader, err = c.sharesCredentials(ctx, uploaderKey, data)
		if err != nil {
			return nil, err
		}
	}
	if exposesUploader {
		return nil, reasons.NotPermitted.Errorf("The consumerSecretName of the NamespaceScan %s holds the uploader's "+
			"credentials, which a binding never exposes. Create separate credentials for consumers.", scan.Name)
	}
	return data, nil
}

// sharesCredentials reports whether data holds any credential of the given Secret. This detects a copy of the
// uploader's Secret under another name.
func (c Collector) sharesCredentials(ctx context.Context, secretKey client.ObjectKey, data Values) (bool, error) {
	var secret unstructured.Unstructured
	secret.SetGroupVersionKind(apiresource.GVK(Secrets))
	if err := c.Privileged.Get(ctx, secretKey, &secret); client.IgnoreNotFound(err) != nil {
		return false, err
	}

	protected := sensitiveValues(DecodeData(&secret))
	isProtected := func(value string) bool { return slices.Contains(protected, value) }
	return slices.ContainsFunc(sensitiveValues(data), isProtected), nil
}

// sensitiveValues returns the S3 secret keys, registry passwords and registry tokens in the data of a Secret.
func sensitiveValues(values Values) []string {
	found := []string{
		strings.TrimSpace(values["AWS_SECRET_ACCESS_KEY"]),
		strings.TrimSpace(values["secret-access-key"]),
	}

	data := map[string][]byte{}
	for key, value := range values {
		data[key] = []byte(value)
	}
	registries, _ := keyring.FromSecret(data) // This fails for an S3 Secret, which has no registry credentials.
	for _, credentials := range registries {
		found = append(found, credentials.Password, credentials.IdentityToken, credentials.RegistryToken)
	}

	return slices.DeleteFunc(found, func(value string) bool { return value == "" })
}
