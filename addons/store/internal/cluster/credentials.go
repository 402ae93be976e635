package cluster

import (
	"cmp"
	"context"
	"encoding/hex"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

const rpcSecretBytes = 32

// syncCredentials returns the cluster's RPC secret and admin token. It generates those that the spec does not name.
func (s *scope) syncCredentials(ctx context.Context) (workload.Credentials, error) {
	rpcSecret, err := s.syncRPCSecret(ctx)
	if err != nil {
		return workload.Credentials{}, err
	}

	if s.cluster.Spec.Admin.AdminTokenSecretRef == nil {
		if err := s.syncGeneratedSecret(ctx, secrets.AdminTokenKey); err != nil {
			return workload.Credentials{}, err
		}
	}
	token, err := connection.AdminToken(ctx, s.Writer, s.cluster)
	return workload.Credentials{RPCSecret: rpcSecret, AdminToken: token}, err
}

func (s *scope) syncRPCSecret(ctx context.Context) (string, error) {
	configured := s.cluster.Spec.Network.RPCSecretRef
	if configured == nil {
		if err := s.syncGeneratedSecret(ctx, secrets.RPCSecretKey); err != nil {
			return "", err
		}
	}
	ref := secrets.RefWithDefaults(s.cluster, configured, secrets.RPCSecretKey)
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

// syncGeneratedSecret maintains the default Secret for a credential. If someone deletes the Secret, it is
// restored from the nodes' configuration.
func (s *scope) syncGeneratedSecret(ctx context.Context, key string) error {
	secret := secrets.Named(s.cluster.Namespace, secrets.RefWithDefaults(s.cluster, nil, key).Name)
	return s.CreateOrUpdate(ctx, s.cluster, secret, func() {
		if len(secret.Data[key]) == 0 {
			value := cmp.Or(s.credentialInUse(key), secrets.Random())
			secret.Data = map[string][]byte{key: []byte(value)}
		}
	})
}

// credentialInUse returns the value that one of the nodes is configured with, or "" if there are no nodes.
func (s *scope) credentialInUse(key string) string {
	for _, pod := range s.podSpecs() {
		if config := s.configSecrets[workload.ConfigName(pod)]; config != nil {
			return string(config.Data[key])
		}
	}
	return ""
}
