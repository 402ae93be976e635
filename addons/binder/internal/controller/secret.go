package controller

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
)

const checksumLength = 16

// secretPlan is the Secret that the workloads receive.
type secretPlan struct {
	collector.Secret
	// belongsToService is true if it is the service's own Secret, which the binder never writes.
	belongsToService bool
}

// planSecret collects the binding's values, and chooses the Secret that delivers them.
func (s *bindingScope) planSecret(ctx context.Context, desired desiredState) (secretPlan, error) {
	services, err := s.collectServices(ctx, desired.services)
	if err != nil {
		return secretPlan{}, err
	}
	data, err := desired.buildSecretData(services)
	if err != nil {
		return secretPlan{}, err
	}

	own := secretPlan{Secret: collector.Secret{Name: desired.secretName, Data: data}}
	if !desired.mayMountServiceSecret || !maps.Equal(data, services[0].Secret.Data) {
		return own, nil
	}

	// A binding that has its own Secret keeps using it, because earlier revisions of the workloads refer to it.
	existing := s.newSecret(own.Name)
	found, err := s.Fetch(ctx, existing)
	if err != nil || (found && metav1.IsControlledBy(existing, s.binding)) {
		return own, err
	}
	return secretPlan{Secret: services[0].Secret, belongsToService: true}, nil
}

func (s *bindingScope) collectServices(ctx context.Context, refs []serviceRef) ([]collector.Service, error) {
	c := collector.Collector{
		Binding:          s.binding,
		GetAsAuthor:      s.getAsAuthor,
		Privileged:       s.Uncached,
		ReleaseNamespace: s.ReleaseNamespace,
		Tenancy:          s.Tenancy,
		NATS:             s.NATS,
	}

	var services []collector.Service
	for _, ref := range refs {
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
	return services, nil
}

// checksum is an HMAC, so a user who can read a workload cannot use it to guess the Secret's values.
func (s *bindingScope) checksum(data collector.Values) string {
	return s.SigningKey.Sign("checksum", s.binding.GetUID(), fmt.Sprintf("%q", data))[:checksumLength]
}

func (s *bindingScope) writeSecret(ctx context.Context, desired desiredState, plan secretPlan) error {
	if plan.belongsToService {
		return nil
	}
	if desired.userChoseSecretName {
		// Someone else's workload may already refer to a Secret of this name, and would receive the author's values.
		if err := s.author.Authorize(ctx, collector.Secrets, "", "create"); err != nil {
			return err
		}
	}

	secret := s.newSecret(plan.Name)
	return s.CreateOrUpdate(ctx, s.binding, secret, func() {
		secret.Data = map[string][]byte{}
		for key, value := range plan.Data {
			secret.Data[key] = []byte(value)
		}
	})
}

func (s *bindingScope) newSecret(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.binding.GetNamespace(), Name: name}}
}
