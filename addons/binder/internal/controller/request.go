package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/projector"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// maxListedApplications limits the length of status.applications.
const maxListedApplications = 1000

var requestAdapter = kindAdapter[*v1alpha1.ServiceBindingRequest]{
	kind:           "ServiceBindingRequest",
	controllerName: "requests",
	newObject:      func() *v1alpha1.ServiceBindingRequest { return &v1alpha1.ServiceBindingRequest{} },
	emptyList:      &v1alpha1.ServiceBindingRequestList{},
	parseSpec:      (*Binder).parseRequest,
	setStatus:      setRequestStatus,
}

func setRequestStatus(request *v1alpha1.ServiceBindingRequest, result bindResult) {
	setCondition(request, "CollectionReady", result.collectErr, "")
	setCondition(request, "InjectionReady", result.err(), result.warning)
	if result.secretName != "" {
		request.Status.Secret = result.secretName
	}

	resource := result.workloadResource
	if resource == nil {
		return // No workload was changed, so the previous list is still correct.
	}
	request.Status.Applications = nil
	for _, name := range result.boundWorkloads[:min(len(result.boundWorkloads), maxListedApplications)] {
		request.Status.Applications = append(request.Status.Applications, v1alpha1.Application{
			Group:   resource.Group,
			Version: resource.Version,
			Kind:    resource.Kind,
			Name:    name,
		})
	}
}

func (b *Binder) parseRequest(request *v1alpha1.ServiceBindingRequest) (desiredState, error) {
	spec := request.Spec
	services, err := parseServiceSelectors(spec.BackingServiceSelectors, request.Namespace)
	if err != nil {
		return desiredState{}, err
	}
	workloads, err := parseApplicationSelector(spec.ApplicationSelector)
	if err != nil {
		return desiredState{}, err
	}

	return desiredState{
		services:            services,
		workloads:           workloads,
		secretName:          request.Name,
		userChoseSecretName: true,
		buildSecretData: func(services []collector.Service) (collector.Values, error) {
			return buildEnvVars(spec, services)
		},
		buildProjection: func(ctx context.Context, resource meta.Resource) (projector.Projection, string, error) {
			return b.requestProjection(ctx, spec, resource)
		},
	}, nil
}

func parseServiceSelectors(selectors []v1alpha1.BackingServiceSelector, namespace string) ([]serviceRef, error) {
	if len(selectors) == 0 {
		return nil, reasons.InvalidSpec.Errorf("spec.backingServiceSelectors is empty. List at least one service.")
	}

	var services []serviceRef
	for i, selector := range selectors {
		if selector.Namespace != "" && selector.Namespace != namespace {
			return nil, reasons.NotPermitted.Errorf(
				"spec.backingServiceSelectors[%d].namespace is %s. A binding can use only services in its own namespace.",
				i, selector.Namespace)
		}
		services = append(services, serviceRef{
			resource: apiresource.Query{Group: selector.Group, Version: selector.Version, Name: selector.Kind},
			name:     selector.ResourceRef,
		})
	}
	return services, nil
}

// parseApplicationSelector returns nil if the request has no selector.
func parseApplicationSelector(selector *v1alpha1.ApplicationSelector) (*workloadSelector, error) {
	if selector == nil {
		return nil, nil
	}
	resource := apiresource.Query{
		Group:   selector.Group,
		Version: selector.Version,
		Name:    cmp.Or(selector.Resource, "deployments"),
	}

	if len(selector.MatchLabels) > 0 {
		labelSelector, err := labels.ValidatedSelectorFromSet(selector.MatchLabels)
		if err != nil {
			return nil, reasons.InvalidSpec.Errorf("spec.applicationSelector.matchLabels: %v.", err)
		}
		return &workloadSelector{resource: resource, labels: labelSelector}, nil
	}
	if selector.ResourceRef == "" {
		return nil, reasons.InvalidSpec.Errorf("spec.applicationSelector needs resourceRef or matchLabels.")
	}
	return &workloadSelector{resource: resource, name: selector.ResourceRef}, nil
}

// requestProjection uses the first of these that applies to the resource: bindingSecretPath, the entries of
// secretInjection, and the resource's layout.
func (b *Binder) requestProjection(
	ctx context.Context, spec v1alpha1.ServiceBindingRequestSpec, resource meta.Resource,
) (projection projector.Projection, warning string, err error) {
	projection, unknown, err := b.parseSecretInjection(spec.SecretInjection, resource)
	if err != nil {
		return projector.Projection{}, "", err
	}
	if len(unknown) > 0 {
		warning = fmt.Sprintf("spec.secretInjection lists resources that the cluster does not have: %s.",
			strings.Join(unknown, ", "))
	}

	if text := spec.ApplicationSelector.BindingSecretPath; text != "" {
		path, err := podspec.Parse(text)
		if err != nil {
			return projector.Projection{}, "", reasons.InvalidSpec.Errorf("spec.applicationSelector.bindingSecretPath: %v.", err)
		}
		return projector.Projection{SecretPaths: []podspec.Path{path}}, warning, nil
	}

	if len(projection.SecretPaths) == 0 && len(projection.Layouts) == 0 {
		projection.Layouts, err = b.layoutsFor(ctx, resource)
	}
	return projection, warning, err
}

// parseSecretInjection validates every entry, and builds a projection from the entries that list the resource. It
// also returns the listed resources that the cluster does not have.
func (b *Binder) parseSecretInjection(
	entries []v1alpha1.SecretInjection, resource meta.Resource,
) (projection projector.Projection, unknown []string, err error) {
	for i, entry := range entries {
		path, err := parseInjectionPath(i, entry)
		if err != nil {
			return projector.Projection{}, nil, err
		}

		for _, text := range entry.Resources {
			listed, err := b.Resources.Resolve(apiresource.ParseQuery(text))
			switch {
			case reasons.Of(err) == reasons.UnknownKind:
				unknown = append(unknown, text)
			case err != nil:
				return projector.Projection{}, nil, err
			case listed != resource:
				continue
			case entry.Type == podspec.SecretPath:
				projection.SecretPaths = append(projection.SecretPaths, path)
			default:
				projection.Layouts = append(projection.Layouts, projector.PodTemplateLayout(path))
			}
		}
	}
	return projection, unknown, nil
}

func parseInjectionPath(index int, entry v1alpha1.SecretInjection) (podspec.Path, error) {
	if entry.Type != podspec.PodSpecSlice && entry.Type != podspec.SecretPath {
		return nil, reasons.UnknownInjector.Errorf("spec.secretInjection[%d].type is %q. Use %s or %s.",
			index, entry.Type, podspec.PodSpecSlice, podspec.SecretPath)
	}
	path, err := podspec.Parse(entry.Path)
	if err != nil {
		return nil, reasons.InvalidSpec.Errorf("spec.secretInjection[%d]: %v.", index, err)
	}
	return path, nil
}
