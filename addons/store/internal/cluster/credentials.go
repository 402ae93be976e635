package cluster

import (
	"cmp"
	"context"
	"encoding/hex"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

const rpcSecretBytes = 32

// syncCredentials returns the cluster's RPC secret and tokens. It generates those that the spec does not name.
func (s *scope) syncCredentials(ctx context.Context) (workload.Credentials, error) {
	rpcSecret, err := s.syncRPCSecret(ctx)
	if err != nil {
		return workload.Credentials{}, err
	}
	adminToken, err := s.syncToken(ctx, s.cluster.Spec.Admin.AdminTokenSecretRef, secrets.AdminTokenKey)
	if err != nil {
		return workload.Credentials{}, err
	}
	metricsToken, err := s.syncMetricsToken(ctx)
	return workload.Credentials{RPCSecret: rpcSecret, AdminToken: adminToken, MetricsToken: metricsToken}, err
}

func (s *scope) syncToken(ctx context.Context, configured *meta.SecretKey, key string) (string, error) {
	ref, err := s.syncSecretRef(ctx, configured, key)
	if err != nil {
		return "", err
	}
	return secrets.StaticToken(ctx, s.Writer, s.cluster.Namespace, ref)
}

// syncMetricsToken uses a second name for the generated Secret if the default one is taken. Unlike the other
// credentials, this one may be added to a cluster that already runs, and must not stop that cluster from being ready.
func (s *scope) syncMetricsToken(ctx context.Context) (string, error) {
	const key = secrets.MetricsTokenKey
	if configured := s.cluster.Spec.Admin.MetricsTokenSecretRef; configured != nil {
		return s.syncToken(ctx, configured, key)
	}

	ref := secrets.RefWithDefaults(s.cluster, nil, key)
	name, err := s.metricsSecretName(ctx, ref.Name)
	if err != nil {
		return "", err
	}
	ref.Name = name
	if err := s.syncGeneratedSecret(ctx, ref); err != nil {
		return "", err
	}
	return secrets.StaticToken(ctx, s.Writer, s.cluster.Namespace, ref)
}

// metricsSecretName keeps to the second name once that is in use, because scrapers refer to it.
func (s *scope) metricsSecretName(ctx context.Context, defaultName string) (string, error) {
	second := secrets.Named(s.cluster.Namespace, defaultName+"-generated")
	if err := s.Get(ctx, client.ObjectKeyFromObject(second), second); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	if metav1.IsControlledBy(second, s.cluster) {
		return second.Name, nil
	}

	secret := secrets.Named(s.cluster.Namespace, defaultName)
	found, err := s.Fetch(ctx, secret)
	// The Secret of a deleted cluster with the same name does not count, because it is being garbage collected.
	if owner := metav1.GetControllerOf(secret); !found || owner != nil && owner.Kind == "GarageCluster" {
		return defaultName, err
	}
	return second.Name, nil
}

func (s *scope) syncRPCSecret(ctx context.Context) (string, error) {
	ref, err := s.syncSecretRef(ctx, s.rpcSecretRef(), secrets.RPCSecretKey)
	if err != nil {
		return "", err
	}
	value, err := secrets.Value(ctx, s.Writer, s.cluster.Namespace, ref)
	if err != nil {
		return "", err
	}

	if decoded, err := hex.DecodeString(value); err != nil || len(decoded) != rpcSecretBytes {
		return "", status.Failed(reasons.SecretInvalid,
			"The RPC secret must be 64 hex digits. Generate one with: openssl rand -hex 32.")
	}
	// Before the first layout there is nothing to interrupt. A file may list the Secret after the cluster.
	inUse := s.credentialInUse(secrets.RPCSecretKey)
	if s.cluster.Status.LayoutVersion > 0 && inUse != "" && !strings.EqualFold(inUse, value) {
		return "", status.Failed(reasons.SecretInvalid,
			"The RPC secret has changed, and a rollout would disconnect the nodes from each other. Restore it, "+
				"or delete the GarageCluster and apply it again. That keeps the data, but causes downtime.")
	}
	return value, nil
}

// syncSecretRef returns where a credential is stored. If the spec names no Secret, it maintains the default one.
func (s *scope) syncSecretRef(ctx context.Context, configured *meta.SecretKey, key string) (meta.SecretKey, error) {
	ref := secrets.RefWithDefaults(s.cluster, configured, key)
	if configured != nil || s.isUsersSecret(ctx, ref.Name) {
		return ref, nil
	}
	return ref, s.syncGeneratedSecret(ctx, ref)
}

// syncGeneratedSecret generates a credential once. If someone deletes its Secret, it is restored from the nodes'
// configuration.
func (s *scope) syncGeneratedSecret(ctx context.Context, ref meta.SecretKey) error {
	secret := secrets.Named(s.cluster.Namespace, ref.Name)
	return s.CreateOrUpdate(ctx, s.cluster, secret, func() {
		if len(secret.Data[ref.Key]) == 0 {
			value := cmp.Or(s.credentialInUse(ref.Key), secrets.Random())
			secret.Data = map[string][]byte{ref.Key: []byte(value)}
		}
	})
}

// credentialInUse returns the value that one of the nodes is configured with, or "" if none has one.
func (s *scope) credentialInUse(key string) string {
	for _, pod := range s.podSpecs() {
		if config := s.configSecrets[workload.ConfigName(pod)]; config != nil && len(config.Data[key]) > 0 {
			return string(config.Data[key])
		}
	}
	return ""
}
