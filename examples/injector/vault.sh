#!/bin/sh
# Prepares Vault for the injector, with the chart's default names. It needs VAULT_ADDR, an
# administrator's VAULT_TOKEN, and the Kubernetes auth method at auth/kubernetes.
set -eu
namespace=${STOCKTAKE_NAMESPACE:-stocktake}

vault secrets list -format=json | grep -q '"vault-injector/"' || vault secrets enable -path=vault-injector kv-v2

# The injector and the node plugin both issue credentials, and revoke one that they fail to record. To revoke or look
# up a lease or a token, the caller must know its random ID.
records=kubernetes/$namespace
shared='
path "auth/kubernetes/role/*"               { capabilities = ["read"] }
path "auth/token/create/stocktake-injector" { capabilities = ["update"] }
path "auth/token/lookup-self"               { capabilities = ["read"] }
path "auth/token/revoke-self"               { capabilities = ["update"] }
path "auth/token/revoke-accessor"           { capabilities = ["update"] }
path "sys/leases/lookup"                    { capabilities = ["update"] }
path "sys/leases/revoke"                    { capabilities = ["update"] }'

vault policy write stocktake-injector - <<END
$shared
path "auth/token/renew-accessor"          { capabilities = ["update"] }
path "sys/leases/renew"                   { capabilities = ["update"] }
path "vault-injector/data/$records/*"     { capabilities = ["create", "update", "read"] }
path "vault-injector/metadata/$records/*" { capabilities = ["list", "delete"] }
END

# The records hold those IDs. A node that could list and read them could revoke the credentials of every other node.
vault policy write stocktake-injector-nri - <<END
$shared
path "vault-injector/data/$records/*"     { capabilities = ["create", "update"] }
path "vault-injector/metadata/$records/*" { capabilities = ["delete"] }
END

# The injector can use every policy that this token role allows, and so can root on any node.
vault write auth/token/roles/stocktake-injector orphan=true token_period=24h \
  allowed_policies_glob="${POLICIES:-app-*}" disallowed_policies=stocktake-injector

# write_role NAME SERVICE_ACCOUNT NAMESPACE
write_role() {
  vault write "auth/kubernetes/role/$1" token_policies="$1" token_no_default_policy=true token_ttl=1h \
    bound_service_account_names="$2" bound_service_account_namespaces="$3"
}
write_role stocktake-injector-nri stocktake-nri "${PLUGIN_NAMESPACE:-$namespace-nri}"
write_role stocktake-injector stocktake-injector "$namespace"
