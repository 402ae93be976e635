# shellcheck shell=bash
# Optional parts of a sandbox: a Vault, and a link to another sandbox.

# start_vault runs Vault in development mode, which ends with the cluster, and prints its variables as shell exports.
start_vault() {
  "$ROOT/hack/tools.sh" vault
  eval "$(print_env)"
  export VAULT_ADDR=https://$NODE_IP:8200 VAULT_TOKEN=root
  if ! vault status >/dev/null 2>&1; then
    printf 'listener "tcp" {\n address = "%s"\n tls_cert_file = "%s.crt"\n tls_key_file = "%s.key"\n}\n' "$NODE_IP:8200" "$STATE/pki/server" "$STATE/pki/server" >"$STATE/vault.hcl"
    setsid --fork "$HERE/sandbox.sh" in setsid --fork vault server -dev -dev-no-store-token -dev-root-token-id=$VAULT_TOKEN -config="$STATE/vault.hcl" >"$STATE/log/vault.log" 2>&1 </dev/null
    retry 60 vault read secret/config || die "Vault did not start: see $STATE/log/vault.log"
    quietly kubectl create serviceaccount vault --namespace kube-system
    quietly kubectl create clusterrolebinding vault --clusterrole system:auth-delegator --serviceaccount kube-system:vault
    quietly vault auth enable kubernetes
    kubectl create token vault --namespace kube-system --duration 8760h |
      quietly vault write auth/kubernetes/config "kubernetes_host=https://$NODE_IP:6443" "kubernetes_ca_cert=@$REGISTRY_CA" disable_local_ca_jwt=true token_reviewer_jwt=-
  fi
  printf 'export %s=%q\n' VAULT_ADDR "$VAULT_ADDR" VAULT_TOKEN $VAULT_TOKEN
}

# join OTHER lets the pods of each cluster reach the other's node, over a veth pair that is deleted when either stops.
join() {
  need_running
  local ours theirs
  ours=$(first_process) theirs=$(STATE=$LOCAL/sandbox/$1 first_process) || die "the cluster '$1' is not running"
  nsenter --target "$ours" --net ip link add peer type veth peer name peer netns "$theirs"
  route_to() {
    local net=(nsenter --target "$1" --net)
    "${net[@]}" ip link set peer up
    "${net[@]}" ip route add "$3.1/32" dev peer src "$2.1"
    # Both have the same range of pod addresses.
    "${net[@]}" nft "table ip peer { chain out { type nat hook postrouting priority 0; oifname peer snat to $2.1; }; }"
  }
  route_to "$ours" "$(<"$STATE/subnet")" "$(<"$LOCAL/sandbox/$1/subnet")"
  route_to "$theirs" "$(<"$LOCAL/sandbox/$1/subnet")" "$(<"$STATE/subnet")"
}
