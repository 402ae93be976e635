package controller

import (
	"cmp"
	"context"
	"maps"
	"net"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/projector"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

var serviceBindingAdapter = kindAdapter[*v1.ServiceBinding]{
	kind:           "ServiceBinding",
	controllerName: "bindings",
	newObject:      func() *v1.ServiceBinding { return &v1.ServiceBinding{} },
	emptyList:      &v1.ServiceBindingList{},
	parseSpec:      (*Binder).parseServiceBinding,
	setStatus:      setServiceBindingStatus,
}

var validDirectory = regexp.MustCompile(`^[a-z0-9-][a-z0-9.-]{0,252}$`)

func setServiceBindingStatus(binding *v1.ServiceBinding, result bindResult) {
	setCondition(binding, "ServiceAvailable", result.collectErr, "")
	if result.secretName != "" {
		binding.Status.Binding = &v1.SecretRef{Name: result.secretName}
	}
}

func (b *Binder) parseServiceBinding(binding *v1.ServiceBinding) (desiredState, error) {
	spec := binding.Spec
	directory := cmp.Or(spec.Name, binding.Name)
	if !validDirectory.MatchString(directory) {
		return desiredState{}, reasons.InvalidSpec.Errorf(
			"spec.name is %q. It names a directory: use lower-case letters, digits, dots and dashes.", directory)
	}
	workloads, err := parseWorkload(spec.Workload)
	if err != nil {
		return desiredState{}, err
	}

	service := serviceRef{resource: queryFor(spec.Service.APIVersion, spec.Service.Kind), name: spec.Service.Name}
	return desiredState{
		services:  []serviceRef{service},
		workloads: workloads,
		// The suffix avoids a collision, because a binding often has the same name as its service's Secret.
		secretName:            names.Label(binding.Name) + "-binding-" + names.Hash(binding.Name)[:6],
		mayMountServiceSecret: true,
		buildSecretData: func(services []collector.Service) (collector.Values, error) {
			return buildFiles(spec, services[0])
		},
		buildProjection: func(ctx context.Context, resource meta.Resource) (projector.Projection, string, error) {
			layouts, err := b.layoutsFor(ctx, resource)
			return projector.Projection{
				Layouts:        layouts,
				Directory:      directory,
				Env:            spec.Env,
				ContainerNames: spec.Workload.Containers,
			}, "", err
		},
	}, nil
}

func parseWorkload(workload v1.Workload) (*workloadSelector, error) {
	hasName := workload.Name != ""
	hasSelector := workload.Selector != nil
	if hasName == hasSelector {
		return nil, reasons.InvalidSpec.Errorf("spec.workload needs exactly one of name and selector.")
	}

	labelSelector, err := metav1.LabelSelectorAsSelector(workload.Selector)
	if err != nil {
		return nil, reasons.InvalidSpec.Errorf("spec.workload.selector: %v.", err)
	}
	return &workloadSelector{
		resource: queryFor(workload.APIVersion, workload.Kind),
		name:     workload.Name,
		labels:   labelSelector,
	}, nil
}

func queryFor(apiVersion, kind string) apiresource.Query {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	return apiresource.Query{Group: gvk.Group, Version: gvk.Version, Name: kind}
}

// buildFiles returns the data of a ServiceBinding's Secret. Each key becomes a file.
func buildFiles(spec v1.ServiceBindingSpec, service collector.Service) (collector.Values, error) {
	files := maps.Clone(service.Values)
	files["type"] = cmp.Or(spec.Type, files["type"], service.DefaultType)
	if spec.Provider != "" {
		files["provider"] = spec.Provider
	}
	if kind := service.Object.GetKind(); kind == collector.GarageKeyKind || kind == kusari.NamespaceScanKind {
		splitHost(files)
	}

	for _, variable := range spec.Env {
		if _, ok := files[variable.Key]; !ok {
			return nil, reasons.NoBindingData.Errorf("spec.env refers to the key %q, which the %s %s does not provide.",
				variable.Key, spec.Service.Kind, spec.Service.Name)
		}
	}
	return files, nil
}

// splitHost moves a port from the host entry to the port entry, unless that is set. A GarageKey's Secret, which is also
// the usual consumer Secret of a scan, has both in host. servicebinding.io allows only a name or an address there.
func splitHost(files collector.Values) {
	if host, port, err := net.SplitHostPort(files["host"]); err == nil {
		files["host"] = host
		files["port"] = cmp.Or(files["port"], port)
	}
}
