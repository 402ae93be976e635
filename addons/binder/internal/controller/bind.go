package controller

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
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/authz"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

const checksumLength = 16

// bindingScope holds the state of one reconcile of one binding.
type bindingScope struct {
	*Binder
	binding authz.Binding
	// ledgerID identifies the binding in the ledger annotation of each workload.
	ledgerID string
	// author is not set while the binding is being deleted, because unbinding needs no permissions.
	author  authz.Authorizer
	tracker *dependencyTracker
}

// bind writes the binding's Secret and projects it into the workloads. It changes nothing while a service is
// missing, so an outage of the service restarts no pods.
func (s *bindingScope) bind(ctx context.Context, desired desiredState) bindResult {
	data, err := s.collectSecretData(ctx, desired)
	if err != nil {
		return bindResult{collectErr: err}
	}

	// Planning checks that the author may update the workloads that are already bound. It must come before the
	// Secret is written, because those workloads read the Secret.
	plan, err := s.planWorkloads(ctx, desired, s.checksum(data))
	if err != nil {
		return bindResult{injectErr: err}
	}
	if err := s.writeSecret(ctx, desired, data); err != nil {
		return bindResult{collectErr: err}
	}

	if desired.workloads != nil {
		if err := s.markTouched(ctx, plan.resource); err != nil {
			return bindResult{secretName: desired.secretName, injectErr: err}
		}
	}
	bound, err := s.applyUpdates(ctx, plan.updates)
	if err == nil {
		s.pruneTouched(plan.resource)
	}

	return bindResult{
		injectErr:        cmp.Or(err, plan.notFoundErr),
		warning:          plan.warning,
		secretName:       desired.secretName,
		workloadResource: &plan.resource,
		boundWorkloads:   bound,
	}
}

// unbindAll removes the binding from every workload.
func (s *bindingScope) unbindAll(ctx context.Context) error {
	updates, err := s.planUnbindExcept(ctx, meta.Resource{})
	if err != nil {
		return err
	}
	_, err = s.applyUpdates(ctx, updates)
	return err
}

func (s *bindingScope) collectSecretData(ctx context.Context, desired desiredState) (collector.Values, error) {
	c := collector.Collector{
		Binding:          s.binding,
		GetAsAuthor:      s.getAsAuthor,
		Privileged:       s.Uncached,
		ReleaseNamespace: s.ReleaseNamespace,
		NATS:             s.NATS,
	}

	var services []collector.Service
	for _, ref := range desired.services {
		resource, err := s.Resources.Resolve(ref.resource)
		if err != nil {
			return nil, err
		}
		service, err := c.Collect(ctx, resource, ref.name)
		if err != nil {
			return nil, err
		}
		services = append(services, service)
	}
	return desired.buildSecretData(services)
}

// checksum is an HMAC, so a user who can read a workload cannot use it to guess the Secret's values.
func (s *bindingScope) checksum(data collector.Values) string {
	return s.SigningKey.Sign("checksum", s.binding.GetUID(), fmt.Sprintf("%q", data))[:checksumLength]
}

func (s *bindingScope) writeSecret(ctx context.Context, desired desiredState, data collector.Values) error {
	if desired.userChoseSecretName {
		// Someone else's workload may already refer to a Secret of this name, and would receive the author's values.
		if err := s.author.Authorize(ctx, collector.Secrets, "", "create"); err != nil {
			return err
		}
	}

	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.binding.GetNamespace(), Name: desired.secretName},
	}
	return s.CreateOrUpdate(ctx, s.binding, secret, func() {
		secret.Data = map[string][]byte{}
		for key, value := range data {
			secret.Data[key] = []byte(value)
		}
	})
}

// markTouched stores the resource in status.touched. It must succeed before a workload is changed, so that unbinding
// can find that workload later.
func (s *bindingScope) markTouched(ctx context.Context, resource meta.Resource) error {
	summary, _ := s.binding.State()
	if slices.Contains(summary.Touched, resource) {
		return nil
	}
	summary.Touched = append(summary.Touched, resource)
	return s.Status().Update(ctx, s.binding)
}

// pruneTouched removes all but the current resource from status.touched, once their workloads are unbound.
func (s *bindingScope) pruneTouched(current meta.Resource) {
	summary, _ := s.binding.State()
	summary.Touched = slices.DeleteFunc(summary.Touched, func(r meta.Resource) bool { return r != current })
}

// getAsAuthor reads an object in the binding's namespace. It checks the author's permission first, so the status
// does not reveal whether the object exists.
func (s *bindingScope) getAsAuthor(
	ctx context.Context, resource meta.Resource, name string,
) (*unstructured.Unstructured, error) {
	if name == "" || len(content.IsPathSegmentName(name)) > 0 {
		return nil, reasons.InvalidSpec.Errorf("%.100q is not a valid name for a %s in this namespace.", name, resource.Kind)
	}
	if err := s.author.Authorize(ctx, resource, name, "get"); err != nil {
		return nil, err
	}

	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(apiresource.GVK(resource))
	s.tracker.add(s.binding, resource, name)
	err := s.Uncached.Get(ctx, client.ObjectKey{Namespace: s.binding.GetNamespace(), Name: name}, object)

	// Bindings that read each other's Secrets could form a cycle, in which every reconcile adds a prefix to the keys.
	isBindingSecret := resource == collector.Secrets && object.GetLabels()[owned.Label] == s.ManagedBy
	if err == nil && isBindingSecret {
		return nil, reasons.InvalidSpec.Errorf(
			"The %s %s was created by a binding, and cannot be a service. Use that binding's services instead.",
			resource.Kind, name)
	}
	return object, s.watchIfReadable(resource, err)
}

// watchIfReadable starts to watch a resource if readErr shows that the binder can read it. It returns readErr, with
// advice added if the binder lacks the permission.
func (s *bindingScope) watchIfReadable(resource meta.Resource, readErr error) error {
	if apierrors.IsForbidden(readErr) {
		return fmt.Errorf(
			"the binder has no permission for %s; grant it with a ClusterRole labelled servicebinding.io/controller=true: %w",
			apiresource.GroupResource(resource), readErr)
	}
	if client.IgnoreNotFound(readErr) != nil {
		return readErr
	}
	if err := s.tracker.watch(resource); err != nil {
		return err
	}
	return readErr
}
