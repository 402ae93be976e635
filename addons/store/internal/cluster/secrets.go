package cluster

import (
	"cmp"
	"context"
	"encoding/hex"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

func (p *pass) secrets(ctx context.Context) (secrets member.Secrets, err error) {
	rpc := p.cluster.Spec.Network.RPCSecretRef
	if err := p.generate(ctx, rpc, reach.RPCSecret); err != nil {
		return secrets, err
	} else if secrets.RPC, err = reach.Value(ctx, p.Writer, p.cluster.Namespace, reach.Ref(p.cluster, rpc, reach.RPCSecret)); err != nil {
		return secrets, err
	}
	if data, err := hex.DecodeString(secrets.RPC); err != nil || len(data) != 32 {
		return secrets, settle.Refuse("SecretInvalid", "The RPC secret must be 64 hex digits, as from: openssl rand -hex 32.")
	} else if !strings.EqualFold(cmp.Or(p.inUse(reach.RPCSecret), secrets.RPC), secrets.RPC) {
		return secrets, settle.Refuse("SecretInvalid", "The RPC secret has changed, and a rollout would cut the nodes off from each other. "+
			"Restore it; or delete the GarageCluster and apply it again, which keeps the data and stops it meanwhile.")
	}
	if err = p.generate(ctx, p.cluster.Spec.Admin.AdminTokenSecretRef, reach.AdminToken); err == nil {
		secrets.AdminToken, err = reach.Token(ctx, p.Writer, p.cluster)
	}
	return secrets, err
}

// generate keeps a Secret for a value that is not given. If that is deleted, it is restored from the nodes'.
func (p *pass) generate(ctx context.Context, given *meta.SecretKey, key string) error {
	if given != nil {
		return nil
	}
	secret := reach.Secret(p.cluster.Namespace, reach.Ref(p.cluster, nil, key).Name)
	return p.CreateOrUpdate(ctx, p.cluster, secret, func() {
		if len(secret.Data[key]) == 0 {
			secret.Data = map[string][]byte{key: []byte(cmp.Or(p.inUse(key), reach.NewSecret()))}
		}
	})
}

// inUse returns the value that some node is configured with, or nothing.
func (p *pass) inUse(key string) string {
	for _, pod := range p.specs() {
		if config := p.configs[member.ConfigOf(pod)]; config != nil {
			return string(config.Data[key])
		}
	}
	return ""
}
