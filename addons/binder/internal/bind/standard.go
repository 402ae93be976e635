package bind

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/inject"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/service"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

var standard = flavor[*v1.ServiceBinding]{
	kind:   "ServiceBinding",
	empty:  func() *v1.ServiceBinding { return &v1.ServiceBinding{} },
	intend: (*Binder).ofStandard,
	report: func(binding *v1.ServiceBinding, o outcome) {
		if setCondition(binding, "ServiceAvailable", o.collected, ""); o.secret != "" {
			binding.Status.Binding = &v1.SecretRef{Name: o.secret}
		}
	},
}

var directoryName = regexp.MustCompile(`^[a-z0-9-][a-z0-9.-]{0,252}$`)

func (b *Binder) ofStandard(binding *v1.ServiceBinding) (in intent, err error) {
	spec, directory := binding.Spec, cmp.Or(binding.Spec.Name, binding.Name)
	named := func(apiVersion, kind string) kinds.Name {
		gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
		return kinds.Name{Group: gvk.Group, Version: gvk.Version, Name: kind}
	}
	in = intent{
		services:  []reference{{named(spec.Service.APIVersion, spec.Service.Kind), spec.Service.Name}},
		workloads: &reference{named(spec.Workload.APIVersion, spec.Workload.Kind), spec.Workload.Name},
		// A binding is often named after its service's own Secret.
		secret:  names.Label(binding.Name) + "-binding-" + names.Hash(binding.Name)[:6],
		compose: func(offers []service.Offer) (service.Values, error) { return files(spec, offers[0]) },
		project: func(ctx context.Context, resource meta.Resource) (inject.Projection, string, error) {
			layouts, err := b.layoutOf(ctx, resource)
			return inject.Projection{Layouts: layouts, Directory: directory, Env: spec.Env, Only: spec.Workload.Containers}, "", err
		},
	}
	if !directoryName.MatchString(directory) {
		return in, reasons.InvalidSpec.Errorf("spec.name is %q. It names a directory: use lower-case letters, digits, dots and dashes.", directory)
	} else if (spec.Workload.Name == "") == (spec.Workload.Selector == nil) {
		return in, reasons.InvalidSpec.Errorf("spec.workload needs one of name and selector.")
	} else if in.selector, err = metav1.LabelSelectorAsSelector(spec.Workload.Selector); err != nil {
		return in, reasons.InvalidSpec.Errorf("spec.workload.selector: %v.", err)
	}
	return in, nil
}

func files(spec v1.ServiceBindingSpec, offer service.Offer) (service.Values, error) {
	values := maps.Clone(offer.Values)
	if values["type"] = cmp.Or(spec.Type, values["type"], offer.Type); spec.Provider != "" {
		values["provider"] = spec.Provider
	}
	for _, variable := range spec.Env {
		if _, has := values[variable.Key]; !has {
			return nil, reasons.NoBindingData.Errorf("spec.env asks for the key %q, which the %s %s does not offer.", variable.Key, spec.Service.Kind, spec.Service.Name)
		}
	}
	return values, nil
}

// layoutOf returns the resource's ClusterWorkloadResourceMapping, or else the default.
func (b *Binder) layoutOf(ctx context.Context, resource meta.Resource) ([]inject.Layout, error) {
	var mapping v1.ClusterWorkloadResourceMapping
	if err := b.Get(ctx, client.ObjectKey{Name: kinds.Plural(resource).String()}, &mapping); client.IgnoreNotFound(err) != nil {
		return nil, err
	} else if mapping.Spec.Problem != "" {
		return nil, reasons.InvalidSpec.Errorf("The ClusterWorkloadResourceMapping %s: %s", mapping.Name, mapping.Spec.Problem)
	}
	for _, version := range []string{resource.Version, "*"} {
		if i := slices.IndexFunc(mapping.Spec.Versions, func(v v1.MappingVersion) bool { return v.Version == version }); i >= 0 {
			layout, err := inject.Mapped(mapping.Spec.Versions[i])
			if err != nil {
				return nil, reasons.InvalidSpec.Errorf("The ClusterWorkloadResourceMapping %s: %v.", mapping.Name, err)
			}
			return []inject.Layout{layout}, nil
		}
	}
	return []inject.Layout{inject.Default(kinds.Plural(resource))}, nil
}
