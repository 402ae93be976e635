package bind

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/author"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/service"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// pass is one reconcile of one binding.
type pass struct {
	*Binder
	binding author.Binding
	// id names the binding in the workloads' ledgers.
	id     string
	rights author.Rights
	needs  *needs
}

// admit reports whether the binding can be read, and has an author.
func (p *pass) admit(invalid error, o *outcome) bool {
	if _, problem := p.binding.State(); problem != "" {
		invalid = reasons.InvalidSpec.Errorf("%s", problem)
	}
	user, unknown := p.Key.Of(p.binding)
	p.rights, o.collected = author.Rights{Client: p.Direct, User: user, Namespace: p.binding.GetNamespace()}, cmp.Or(invalid, unknown)
	return o.collected == nil
}

// bind leaves everything as it is while a service is missing, so that an outage restarts no pod.
func (p *pass) bind(ctx context.Context, in intent, o *outcome) {
	values, err := p.collect(ctx, in)
	if o.collected = err; err != nil {
		return
	}
	// The Secret reaches the workloads that are bound, so it changes only for an author who may change them.
	work, err := p.plan(ctx, in, p.Key.Sign("checksum", p.binding.GetUID(), fmt.Sprintf("%q", values))[:16])
	if o.injected, o.remark = err, work.remark; err != nil {
		return
	}
	if in.chosenName { // some workload may already be waiting for a Secret of that name
		if o.collected = p.rights.Check(ctx, service.Secrets, "", "create"); o.collected != nil {
			return
		}
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.binding.GetNamespace(), Name: in.secret}}
	if o.collected = p.CreateOrUpdate(ctx, p.binding, secret, func() {
		secret.Data = map[string][]byte{}
		for key, value := range values {
			secret.Data[key] = []byte(value)
		}
	}); o.collected != nil {
		return
	}
	summary, _ := p.binding.State()
	if o.secret = in.secret; in.workloads != nil && !slices.Contains(summary.Touched, work.resource) {
		summary.Touched = append(summary.Touched, work.resource)
		if o.injected = p.Status().Update(ctx, p.binding); o.injected != nil {
			return
		}
	}
	o.resource = &work.resource
	if o.bound, o.injected = p.carryOut(ctx, work.steps); o.injected == nil {
		o.injected, summary.Touched = work.missing, slices.DeleteFunc(summary.Touched, func(r meta.Resource) bool { return r != work.resource })
	}
}

func (p *pass) collect(ctx context.Context, in intent) (service.Values, error) {
	collector := service.Collector{Binding: p.binding, Read: p.read, Own: p.Direct, Installation: p.Installation, Feed: p.Feed}
	offers := make([]service.Offer, len(in.services))
	for i, named := range in.services {
		resource, err := p.Kinds.Find(named.kind)
		if err == nil {
			offers[i], err = collector.Collect(ctx, resource, named.name)
		}
		if err != nil {
			return nil, err
		}
	}
	return in.compose(offers)
}

// read asks about the author first, so that the status does not even tell what exists.
func (p *pass) read(ctx context.Context, resource meta.Resource, name string) (*unstructured.Unstructured, error) {
	if name == "" || len(content.IsPathSegmentName(name)) > 0 {
		return nil, reasons.InvalidSpec.Errorf("%.100q cannot name a %s in this namespace.", name, resource.Kind)
	} else if err := p.rights.Check(ctx, resource, name, "get"); err != nil {
		return nil, err
	}
	var object unstructured.Unstructured
	object.SetGroupVersionKind(kinds.GVK(resource))
	p.needs.add(p.binding, resource, name)
	err := p.Direct.Get(ctx, client.ObjectKey{Namespace: p.binding.GetNamespace(), Name: name}, &object)
	if err == nil && resource == service.Secrets && object.GetLabels()[owned.Label] == p.ManagedBy { // in a loop, each pass would add a prefix
		return nil, reasons.InvalidSpec.Errorf("The %s %s is a binding's own, and cannot be a service. Name that binding's services.", resource.Kind, name)
	}
	return &object, p.follow(resource, err)
}

// follow starts to watch a resource that has proved readable, and explains an error that says it is not.
func (p *pass) follow(resource meta.Resource, err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("the binder has no right to %s; give it one through a ClusterRole labelled servicebinding.io/controller=true: %w", kinds.Plural(resource), err)
	} else if client.IgnoreNotFound(err) != nil {
		return err
	}
	return cmp.Or(p.needs.watch(resource), err)
}
