package cluster

import (
	"cmp"
	"context"
	"encoding/hex"
	"strings"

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
	metricsToken, err := s.syncToken(ctx, s.cluster.Spec.Admin.MetricsTokenSecretRef, secrets.MetricsTokenKey)
	return workload.Credentials{RPCSecret: rpcSecret, AdminToken: adminToken, MetricsToken: metricsToken}, err
}

func (s *scope) syncToken(ctx context.Context, configured *meta.SecretKey, key string) (string, error) {
	ref, err := s.syncSecretRef(ctx, configured, key)
	if err != nil {
		return "", err
	}
	return secrets.StaticToken(ctx, s.Writer, s.cluster.Namespace, ref)
}

func (s *scope) syncRPCSecret(ctx context.Context) (string, error) {
	ref, err := s.syncSecretRef(ctx, s.cluster.Spec.Network.RPCSecretRef, secrets.RPCSecretKey)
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
	if inUse := s.credentialInUse(secrets.RPCSecretKey); inUse != "" && !strings.EqualFold(inUse, value) {
		return "", status.Failed(reasons.SecretInvalid,
			"The RPC secret has changed, and a rollout would disconnect the nodes from each other. Restore it, "+
				"or delete the GarageCluster and apply it again. That keeps the data, but causes downtime.")
	}
	return value, nil
}

// syncSecretRef returns where a credential is stored. If the spec names no Secret, it maintains the default
// one. If someone deletes that Secret, it is restored from the nodes' configuration.
func (s *scope) syncSecretRef(ctx context.Context, configured *meta.SecretKey, key string) (meta.SecretKey, error) {
	ref := secrets.RefWithDefaults(s.cluster, configured, key)
	if configured != nil {
		return ref, nil
	}

	secret := secrets.Named(s.cluster.Namespace, ref.Name)
	return ref, s.CreateOrUpdate(ctx, s.cluster, secret, func() {
		if len(secret.Data[key]) == 0 {
			value := cmp.Or(s.credentialInUse(key), secrets.Random())
			secret.Data = map[string][]byte{key: []byte(value)}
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
