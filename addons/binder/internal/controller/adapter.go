package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/authz"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/projector"
)

// kindAdapter holds everything that differs between ServiceBinding and ServiceBindingRequest.
type kindAdapter[B authz.Binding] struct {
	kind           string
	controllerName string
	newObject      func() B
	emptyList      client.ObjectList
	// parseSpec validates the spec and converts it to the form that both kinds share. It does no I/O.
	parseSpec func(*Binder, B) (desiredState, error)
	// setStatus sets the status fields and conditions that only this kind has.
	setStatus func(B, bindResult)
}

// desiredState is the spec of a binding of either kind.
type desiredState struct {
	services []serviceRef
	// workloads is nil if the binding only creates a Secret.
	workloads *workloadSelector

	secretName string
	// userChoseSecretName is true if the author can give the Secret any name.
	userChoseSecretName bool
	// mayMountServiceSecret is true if the workloads can use the only service's own Secret, when it has the right data.
	mayMountServiceSecret bool

	// buildSecretData combines the values of the services, which are in the same order as the services field.
	buildSecretData func([]collector.Service) (collector.Values, error)
	// buildProjection decides how the workloads of a resource receive the Secret. The warning goes into the status.
	buildProjection func(context.Context, meta.Resource) (projection projector.Projection, warning string, err error)
}

type serviceRef struct {
	resource apiresource.Query
	name     string
}

// workloadSelector selects the workload with the given name. If name is empty, it selects by label instead.
type workloadSelector struct {
	resource apiresource.Query
	name     string
	labels   labels.Selector
}

func (s *workloadSelector) matches(workload *unstructured.Unstructured) bool {
	if s.name != "" {
		return workload.GetName() == s.name
	}
	return s.labels.Matches(labels.Set(workload.GetLabels()))
}
