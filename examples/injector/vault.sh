#!/bin/sh
# Prepares Vault for the injector, with the chart's default names. It needs VAULT_ADDR, an
# administrator's VAULT_TOKEN, and the Kubernetes auth method at auth/kubernetes.
set -eu
namespace=${STOCKTAKE_NAMESPACE:-stocktake}

vault secrets list -format=json | grep -q '"vault-injector/"' || vault secrets enable -path=vault-injector kv-v2

vault policy write stocktake-injector - <<END
path "auth/kubernetes/role/*"               { capabilities = ["read"] }
path "auth/token/create/stocktake-injector" { capabilities = ["update"] }
path "auth/token/renew-accessor"            { capabilities = ["update"] }
path "auth/token/revoke-accessor"           { capabilities = ["update"] }
path "sys/leases/revoke"                    { capabilities = ["update"] }
path "vault-injector/data/*"                { capabilities = ["create", "update", "read"] }
path "vault-injector/metadata/*"            { capabilities = ["list", "delete"] }
END

# The injector can use every policy that this token role allows, and so can root on any node.
vault write auth/token/roles/stocktake-injector orphan=true token_period=24h allowed_policies_glob="${POLICIES:-app-*}"

vault write auth/kubernetes/role/stocktake-injector token_policies=stocktake-injector token_ttl=1h \
  bound_service_account_names=stocktake-injector,stocktake-nri bound_service_account_namespaces="$namespace,${PLUGIN_NAMESPACE:-$namespace-nri}"
