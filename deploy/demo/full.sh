# shellcheck shell=bash
# The steps that `demo.sh full` adds: one for each add-on.

ADDONS=store.enabled=true,binder.enabled=true,injector.enabled=true,composer.enabled=true

# await NAMESPACE OBJECT...
await() { kubectl wait --namespace "$1" --for=condition=Ready --timeout=5m "${@:2}" >/dev/null || give_up "${*:2} did not become ready"; }

# list_sboms NAMESPACE SCAN
list_sboms() {
  echo
  kubectl get --namespace "$1" imagescans --field-selector "spec.scanName=$2" --sort-by '.spec.refs[0]' \
    --output 'custom-columns=IMAGE:.spec.refs[0],PACKAGES:.status.sbom.packageCount,SBOM:.status.sbom.location'
}

show_store() {
  say "store: running Garage in the namespace $NAMESPACE, and scanning into it"
  kubectl apply -f examples/store/store.yaml >/dev/null
  await "$NAMESPACE" garagecluster/garage namespacescan/stored
  list_sboms "$NAMESPACE" stored
}

garage_cli() { kubectl exec --namespace "$NAMESPACE" garage-storage-0-0 -- /garage "$@" 2>/dev/null; }

show_injector() {
  say "injector: scanning with a key that only Vault has"
  cluster vault >>"$ENV_FILE"
  # shellcheck source=/dev/null
  source "$ENV_FILE"
  quietly examples/injector/vault.sh
  if ! vault kv get secret/sboms >/dev/null 2>&1; then
    local key
    key=$(garage_cli key create from-vault)
    value() { sed -n "s/^$1: *//p" <<<"$key"; }
    garage_cli bucket allow --read --write --key "$(value 'Key ID')" sboms >/dev/null
    value 'Secret key' | quietly vault kv put secret/sboms "access_key=$(value 'Key ID')" secret_key=-
  fi
  quietly vault policy write app-sboms - <<<'path "secret/data/sboms" { capabilities = ["read"] }'
  quietly vault write auth/kubernetes/role/app-sboms token_policies=app-sboms bound_service_account_names=stocktake-job bound_service_account_namespaces="$NAMESPACE"
  kubectl apply -f examples/injector/scan.yaml >/dev/null
  await "$NAMESPACE" namespacescan/vaulted
  list_sboms "$NAMESPACE" vaulted
}

show_composer() {
  say "composer: offering TeamScan, and applying one in the namespace demo"
  quietly helm package examples/teamscan/chart --destination "$LOCAL"
  quietly helm push "$LOCAL/team-scan-1.0.0.tgz" "oci://$REGISTRY/charts"
  sed "s|REGISTRY|$REGISTRY|" examples/teamscan/platform.yaml | kubectl apply -f - >/dev/null
  await "$NAMESPACE" compositiondefinition/team-scan
  kubectl label --overwrite namespace demo stocktake.dev/team=true >/dev/null
  retry 30 kubectl apply -f examples/teamscan/teamscan.yaml || give_up "the TeamScan was refused"
  kubectl wait --namespace demo --for=jsonpath='{.status.scan}'=ScanCompleted --timeout=5m teamscan/sboms >/dev/null || give_up "the TeamScan did not complete"
  echo
  kubectl get --namespace demo teamscans
  list_sboms demo sboms
}

show_binder() {
  say "binder: handing that bucket, a read-only key and the events to the Deployment worker"
  kubectl label --overwrite --namespace demo deployment/worker stocktake.dev/team-scan=sboms >/dev/null
  local command=(kubectl exec --namespace demo deployment/worker -- ls -x /bindings/sboms)
  retry 180 "${command[@]}" || give_up "the worker was not bound"
  kubectl rollout status --namespace demo deployment/worker --timeout=5m >/dev/null
  printf '\n$ %s\n' "${command[*]}"
  "${command[@]}" 2>/dev/null
}

full() {
  [[ $CLUSTER == sandbox && ! -d $LOCAL/kind/$SANDBOX ]] || die "the full demo needs the sandbox, for its Vault and NRI validator: remove the kind cluster with make demo-down"
  cluster check
  hack/tools.sh garage vault
  start --set "$ADDONS" "$@"
  show_store
  show_injector
  show_composer
  show_binder
  finish
}
