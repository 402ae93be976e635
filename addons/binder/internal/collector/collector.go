// Package collector reads the values, such as addresses and credentials, that a backing service provides to a binding.
package collector

import (
	"context"
	"encoding/base64"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/natscreds"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Secrets and ConfigMaps provide their data directly.
var (
	Secrets    = meta.Resource{Version: "v1", Kind: "Secret", Resource: "secrets"}
	ConfigMaps = meta.Resource{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}
)

// GarageKeyKind is the kind of the store add-on's S3 keys.
const GarageKeyKind = "GarageKey"

var namespaceScanKind = kusari.GroupVersion.WithKind(kusari.NamespaceScanKind).GroupKind()

// Values maps keys to values, like the data of a Secret. A value may hold arbitrary bytes.
type Values = map[string]string

// Service is a backing service, with the values that were collected from it.
type Service struct {
	Object *unstructured.Unstructured
	Values Values
	// DefaultType is the content of a ServiceBinding's type file if neither the binding nor Values sets one.
	DefaultType string
	// Secret is the service's own Secret: the service itself, or the Secret that its status.binding.name refers to. It
	// is zero if there is none.
	Secret Secret
}

// Secret is a Secret in the binding's namespace.
type Secret struct {
	Name string
	Data Values
}

// Collector collects values on behalf of one binding.
type Collector struct {
	Binding client.Object
	// GetAsAuthor reads an object in the binding's namespace, if the binding's author may read it. Every object whose
	// data reaches a workload must be read through it.
	GetAsAuthor func(ctx context.Context, resource meta.Resource, name string) (*unstructured.Unstructured, error)
	// Privileged reads with the binder's permissions. Its results are only compared, and must never reach a workload.
	Privileged       client.Reader
	ReleaseNamespace string
	Tenancy          Tenancy
	NATS             *natscreds.Provider
}

// Collect reads a service and its values. A service that provides no values is an error.
func (c Collector) Collect(ctx context.Context, resource meta.Resource, name string) (Service, error) {
	object, err := c.GetAsAuthor(ctx, resource, name)
	if apierrors.IsNotFound(err) {
		return Service{}, reasons.ServiceNotFound.Errorf(
			"There is no %s %s. Create it, or correct the name.", resource.Kind, name)
	}
	if err != nil {
		return Service{}, err
	}

	service := Service{Object: object, DefaultType: defaultType(object)}
	if err := c.addValues(ctx, resource, &service); err != nil {
		return Service{}, err
	}
	if len(service.Values) == 0 {
		return Service{}, reasons.NoBindingData.Errorf(
			"The %s %s provides no values: it has no data, no status.binding.name and no %s annotation.",
			resource.Kind, name, annotationPrefix)
	}
	return service, nil
}

func (c Collector) addValues(ctx context.Context, resource meta.Resource, service *Service) (err error) {
	switch {
	case resource == Secrets:
		service.Values = DecodeData(service.Object)
		service.Secret = Secret{Name: service.Object.GetName(), Data: service.Values}
	case resource == ConfigMaps:
		service.Values = DecodeData(service.Object)
	case apiresource.GVK(resource).GroupKind() == namespaceScanKind:
		service.Values, err = c.scanValues(ctx, service.Object)
	default:
		err = c.addGenericValues(ctx, service)
	}
	return err
}

// addGenericValues reads the Secret that status.binding.name refers to, and then the service.binding annotations.
func (c Collector) addGenericValues(ctx context.Context, service *Service) error {
	service.Values = Values{}
	if name, _, _ := unstructured.NestedString(service.Object.Object, "status", "binding", "name"); name != "" {
		data, err := c.referencedData(ctx, service.Object, Secrets, name)
		if err != nil {
			return err
		}
		service.Secret = Secret{Name: name, Data: data}
		maps.Copy(service.Values, data)
	}
	return c.addAnnotatedValues(ctx, service.Object, service.Values)
}

// referencedData returns the data of a Secret or ConfigMap that the service refers to.
func (c Collector) referencedData(
	ctx context.Context, service *unstructured.Unstructured, resource meta.Resource, name string,
) (Values, error) {
	object, err := c.GetAsAuthor(ctx, resource, name)
	if apierrors.IsNotFound(err) {
		return nil, reasons.NoBindingData.Errorf("The %s %s refers to the %s %s, which is not in this namespace.",
			service.GetKind(), service.GetName(), resource.Kind, name)
	}
	if err != nil {
		return nil, err
	}
	return DecodeData(object), nil
}

func defaultType(service *unstructured.Unstructured) string {
	secretType, _, _ := unstructured.NestedString(service.Object, "type")
	if bindingType, ok := strings.CutPrefix(secretType, "servicebinding.io/"); ok {
		return bindingType
	}
	if service.GetKind() == GarageKeyKind {
		return "s3"
	}
	return strings.ToLower(service.GetKind())
}

// DecodeData returns the data of a Secret or ConfigMap.
func DecodeData(object *unstructured.Unstructured) Values {
	values := Values{}
	base64Field := "data"
	if object.GetKind() == ConfigMaps.Kind {
		plain, _, _ := unstructured.NestedStringMap(object.Object, "data")
		maps.Copy(values, plain)
		base64Field = "binaryData"
	}

	encoded, _, _ := unstructured.NestedStringMap(object.Object, base64Field)
	for key, text := range encoded {
		data, _ := base64.StdEncoding.DecodeString(text) // The API server sends only valid base64.
		values[key] = string(data)
	}
	return values
}
