// Package service collects what a backing service offers.
package service

import (
	"context"
	"encoding/base64"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/feed"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// The resources that hold values themselves.
var (
	Secrets    = meta.Resource{Version: "v1", Kind: "Secret", Resource: "secrets"}
	configMaps = meta.Resource{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}
)

// Values are by key. They may be any bytes.
type Values = map[string]string

// Offer is what a service gives.
type Offer struct {
	Object *unstructured.Unstructured
	Values Values
	// Type says what it is, for a service whose values do not.
	Type string
}

// Collector works for one binding.
type Collector struct {
	Binding client.Object
	// Read returns an object of the binding's namespace, if its author may. Every value that is handed out comes through it.
	Read func(ctx context.Context, resource meta.Resource, name string) (*unstructured.Unstructured, error)
	// Own reads with the binder's rights, to compare and never to hand out.
	Own          client.Reader
	Installation string
	Feed         *feed.Feed
}

// Collect returns a service's offer, which is never empty.
func (c Collector) Collect(ctx context.Context, resource meta.Resource, name string) (offer Offer, err error) {
	if offer.Object, err = c.Read(ctx, resource, name); apierrors.IsNotFound(err) {
		return offer, reasons.ServiceNotFound.Errorf("There is no %s %s. Create it, or correct the name.", resource.Kind, name)
	} else if err != nil {
		return offer, err
	}
	switch offer.Type = typeOf(offer.Object); {
	case resource == Secrets || resource == configMaps:
		offer.Values = valuesOf(offer.Object)
	case kinds.GVK(resource).GroupKind() == kusari.GroupVersion.WithKind(kusari.NamespaceScanKind).GroupKind():
		offer.Values, err = c.ofScan(ctx, offer.Object)
	default:
		offer.Values, err = c.ofAnyKind(ctx, offer.Object)
	}
	if err == nil && len(offer.Values) == 0 {
		err = reasons.NoBindingData.Errorf("The %s %s offers nothing: it has no data, no status.binding.name and no %s annotation.", resource.Kind, name, annotationPrefix)
	}
	return offer, err
}

func typeOf(service *unstructured.Unstructured) string {
	declared, _, _ := unstructured.NestedString(service.Object, "type")
	if kind, ok := strings.CutPrefix(declared, "servicebinding.io/"); ok {
		return kind
	} else if service.GetKind() == "GarageKey" {
		return "s3"
	}
	return strings.ToLower(service.GetKind())
}

func (c Collector) ofAnyKind(ctx context.Context, service *unstructured.Unstructured) (Values, error) {
	values := Values{}
	if name, _, _ := unstructured.NestedString(service.Object, "status", "binding", "name"); name != "" {
		provided, err := c.held(ctx, service, Secrets, name)
		if err != nil {
			return nil, err
		}
		maps.Copy(values, provided)
	}
	return values, c.addAnnotated(ctx, service, values)
}

// held returns the values of a Secret or a ConfigMap that a service names.
func (c Collector) held(ctx context.Context, service *unstructured.Unstructured, resource meta.Resource, name string) (Values, error) {
	holder, err := c.Read(ctx, resource, name)
	if apierrors.IsNotFound(err) {
		return nil, reasons.NoBindingData.Errorf("The %s %s names the %s %s, which is not in this namespace.", service.GetKind(), service.GetName(), resource.Kind, name)
	} else if err != nil {
		return nil, err
	}
	return valuesOf(holder), nil
}

func valuesOf(holder *unstructured.Unstructured) Values {
	values, encoded := Values{}, "data"
	if holder.GetKind() == configMaps.Kind {
		plain, _, _ := unstructured.NestedStringMap(holder.Object, "data")
		maps.Copy(values, plain)
		encoded = "binaryData"
	}
	texts, _, _ := unstructured.NestedStringMap(holder.Object, encoded)
	for key, text := range texts {
		data, _ := base64.StdEncoding.DecodeString(text) // the API server wrote it
		values[key] = string(data)
	}
	return values
}
