package bind

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/inject"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/service"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

const maxApplications = 1000

var requests = flavor[*v1alpha1.ServiceBindingRequest]{
	kind:   "ServiceBindingRequest",
	empty:  func() *v1alpha1.ServiceBindingRequest { return &v1alpha1.ServiceBindingRequest{} },
	intend: (*Binder).ofRequest,
	report: func(request *v1alpha1.ServiceBindingRequest, o outcome) {
		setCondition(request, "CollectionReady", o.collected, "")
		setCondition(request, "InjectionReady", cmp.Or(o.collected, o.injected), o.remark)
		if request.Status.Secret = cmp.Or(o.secret, request.Status.Secret); o.resource == nil {
			return
		}
		request.Status.Applications = nil
		for _, name := range o.bound[:min(len(o.bound), maxApplications)] {
			request.Status.Applications = append(request.Status.Applications, v1alpha1.Application{Group: o.resource.Group, Version: o.resource.Version, Kind: o.resource.Kind, Name: name})
		}
	},
}

func (b *Binder) ofRequest(request *v1alpha1.ServiceBindingRequest) (in intent, err error) {
	spec := request.Spec
	in.secret, in.chosenName = request.Name, true
	in.compose = func(offers []service.Offer) (service.Values, error) { return variables(spec, offers) }
	in.project = func(ctx context.Context, resource meta.Resource) (inject.Projection, string, error) {
		return b.injection(ctx, spec, resource)
	}
	for i, s := range spec.BackingServiceSelectors {
		if cmp.Or(s.Namespace, request.Namespace) != request.Namespace {
			return in, reasons.NotPermitted.Errorf("spec.backingServiceSelectors[%d].namespace is %s. A binding reaches only its own namespace.", i, s.Namespace)
		}
		in.services = append(in.services, reference{kinds.Name{Group: s.Group, Version: s.Version, Name: s.Kind}, s.ResourceRef})
	}
	if len(in.services) == 0 {
		return in, reasons.InvalidSpec.Errorf("spec.backingServiceSelectors is empty. Name a service.")
	}
	chosen := spec.ApplicationSelector
	if chosen == nil {
		return in, nil
	}
	in.workloads = &reference{kind: kinds.Name{Group: chosen.Group, Version: chosen.Version, Name: cmp.Or(chosen.Resource, "deployments")}}
	if len(chosen.MatchLabels) > 0 {
		if in.selector, err = labels.ValidatedSelectorFromSet(chosen.MatchLabels); err != nil {
			return in, reasons.InvalidSpec.Errorf("spec.applicationSelector.matchLabels: %v.", err)
		}
	} else if in.workloads.name = chosen.ResourceRef; chosen.ResourceRef == "" {
		return in, reasons.InvalidSpec.Errorf("spec.applicationSelector needs resourceRef or matchLabels.")
	}
	return in, nil
}

// injection checks every entry of secretInjection, and uses those that name the resource.
func (b *Binder) injection(ctx context.Context, spec v1alpha1.ServiceBindingRequestSpec, resource meta.Resource) (p inject.Projection, remark string, err error) {
	var misses []string
	for i, entry := range spec.SecretInjection {
		path, err := podspec.Parse(entry.Path)
		if entry.Type != podspec.PodSpecSlice && entry.Type != podspec.SecretPath {
			return p, "", reasons.UnknownInjector.Errorf("spec.secretInjection[%d].type is %q. Use %s or %s.", i, entry.Type, podspec.PodSpecSlice, podspec.SecretPath)
		} else if err != nil {
			return p, "", reasons.InvalidSpec.Errorf("spec.secretInjection[%d]: %v.", i, err)
		}
		for _, text := range entry.Resources {
			switch found, err := b.Kinds.Find(kinds.Parse(text)); {
			case err != nil && reasons.Of(err) != reasons.UnknownKind:
				return p, "", err
			case err != nil:
				misses = append(misses, text)
			case found != resource:
			case entry.Type == podspec.SecretPath:
				p.SecretPaths = append(p.SecretPaths, path)
			default:
				p.Layouts = append(p.Layouts, inject.Around(path))
			}
		}
	}
	if len(misses) > 0 {
		remark = fmt.Sprintf("spec.secretInjection names what the cluster does not have: %s.", strings.Join(misses, ", "))
	}
	if text := spec.ApplicationSelector.BindingSecretPath; text != "" {
		path, err := podspec.Parse(text)
		if err != nil {
			return p, "", reasons.InvalidSpec.Errorf("spec.applicationSelector.bindingSecretPath: %v.", err)
		}
		return inject.Projection{SecretPaths: []podspec.Path{path}}, remark, nil
	} else if len(p.SecretPaths)+len(p.Layouts) == 0 {
		p.Layouts, err = b.layoutOf(ctx, resource)
	}
	return p, remark, err
}
