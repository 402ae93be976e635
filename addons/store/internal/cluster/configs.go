package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// syncConfig creates the immutable Secret of a configuration and, for a pool, its ConfigMap.
func (s *scope) syncConfig(ctx context.Context, config workload.Config, selector labels.Set) error {
	secret := secrets.Named(s.cluster.Namespace, config.Name)
	err := s.CreateOrUpdate(ctx, s.cluster, secret, func() {
		secret.Labels = labels.Merge(secret.Labels, selector)
		secret.Data = config.SecretData
		secret.Immutable = new(true)
	})
	if err != nil || config.ConfigMapData == nil {
		return err
	}

	configMap := &corev1.ConfigMap{ObjectMeta: s.objectMeta(config.Name)}
	return s.CreateOrUpdate(ctx, s.cluster, configMap, func() {
		configMap.Labels = labels.Merge(configMap.Labels, selector)
		configMap.Data = config.ConfigMapData
		configMap.Immutable = new(true)
	})
}

// pruneConfigs deletes the configurations that no pod, current template or desired template uses.
func (s *scope) pruneConfigs(ctx context.Context) error {
	inUse := map[string]bool{}
	for _, pod := range s.podSpecs() {
		inUse[workload.ConfigName(pod)] = true
	}
	for _, template := range s.templates {
		inUse[workload.ConfigName(template.Spec)] = true
	}

	for name, secret := range s.configSecrets {
		isConfig := secret.Labels[workload.TierLabel] != ""
		if inUse[name] || !isConfig {
			continue
		}
		// The ConfigMap goes first, because it is found only through the Secret.
		if err := s.DeleteOwned(ctx, s.cluster, &corev1.ConfigMap{ObjectMeta: s.objectMeta(name)}); err != nil {
			return err
		}
		if err := s.DeleteOwned(ctx, s.cluster, secret); err != nil {
			return err
		}
	}
	return nil
}
