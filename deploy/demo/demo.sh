#!/usr/bin/env bash
# Usage: demo.sh up|full [HELM_FLAG...] | down
#
# `up` starts a cluster, installs Stocktake from this checkout and runs sample workloads. Running
# it again upgrades what has changed. The cluster is kind's where Docker runs, and otherwise the
# sandbox; CLUSTER=kind or CLUSTER=sandbox chooses. `full` goes on with the four add-ons.
#
# VULN_DB_URL, if it is set, replaces the address of Grype's published database. If it is empty, nothing is downloaded.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=hack/lib.sh
source "$HERE/../../hack/lib.sh"
# shellcheck source=deploy/demo/full.sh
source "$HERE/full.sh"
# shellcheck source=deploy/demo/vulns.sh
source "$HERE/vulns.sh"
cd "$ROOT"

export SANDBOX=${SANDBOX:-demo}
ENV_FILE=$LOCAL/env
[[ $SANDBOX == demo ]] || ENV_FILE+=-$SANDBOX
NAMESPACE=stocktake

# Reuse the type of an existing cluster.
if [[ -z ${CLUSTER:-} ]]; then
  CLUSTER=sandbox
  if [[ -d $LOCAL/kind/$SANDBOX ]] || { [[ ! -d $LOCAL/sandbox/$SANDBOX ]] && docker info >/dev/null 2>&1; }; then CLUSTER=kind; fi
fi
[[ $CLUSTER == kind || $CLUSTER == sandbox ]] || die "CLUSTER is '$CLUSTER': use kind or sandbox"

cluster() { "deploy/$CLUSTER/$CLUSTER.sh" "$@"; }

write_env() {
  # With the old file sourced, the root certificates would be read from the file that is about to be rewritten.
  [[ ${SSL_CERT_FILE:-} != "$ENV_FILE".* ]] || unset SSL_CERT_FILE
  {
    cluster env
    # shellcheck disable=SC2016 # expanded by whoever sources the file
    printf 'export PATH=%q:%q:"$PATH"\n' "$ROOT/bin" "$LOCAL/bin"
    printf 'export STOCKTAKE_NAMESPACE=%q\n' $NAMESPACE
  } >"$ENV_FILE"
}

# The chart's NATS makes its passwords and its certificate as it starts, so these come after it.
write_nats_env() {
  secret() { kubectl get secret --namespace $NAMESPACE "stocktake-nats-$1" --output "go-template={{index .data \"$2\" | base64decode}}"; }
  local roots=$ENV_FILE.roots.crt
  secret ca ca.crt >"$ENV_FILE.nats.crt"
  cat "${SSL_CERT_FILE:-/dev/null}" "$ENV_FILE.nats.crt" >"$roots"
  printf 'export %s=%q\n' NATS_URL "tls://subscriber:$(secret subscriber password)@$NATS_ADDRESS" NATS_CA "$ENV_FILE.nats.crt" SSL_CERT_FILE "$roots" >>"$ENV_FILE"
}

install() {
  # The tag follows the binaries, so that only a change restarts the pods.
  local tag
  tag=dev-$(find bin -type f | sort | xargs cat | cksum | cut -d' ' -f1)
  say "pushing the images to $REGISTRY"
  quietly make images "REGISTRY=$REGISTRY" "TAG=$tag"
  quietly crane copy "$REGISTRY/stocktake-nats:$tag" "$REGISTRY/samples/nats:1"
  say "installing the chart"
  [[ -z ${VULN_DB_URL+set} ]] || set -- --set-literal "matcher.database.url=$VULN_DB_URL" "$@"
  cluster values | helm upgrade --install stocktake deploy/helm/stocktake --namespace $NAMESPACE --create-namespace \
    --set "global.imageRegistry=$REGISTRY" --set "image.tag=$tag" --set "defaultPlatform=linux/$(go env GOHOSTARCH)" \
    --set "nats.hosts={${NATS_ADDRESS%:*}}" --values - --wait --timeout 5m "$@" >/dev/null || give_up "the chart did not become ready"
  kubectl apply --namespace $NAMESPACE -f "$HERE/nats.yaml" >/dev/null
}

run_samples() {
  cluster samples
  push_log4j_image
  say "starting sample workloads in the namespaces demo and shop"
  sed "s|REGISTRY|$REGISTRY|" "$HERE/workloads.yaml" | kubectl apply -f - >/dev/null
  local namespace
  for namespace in demo shop; do
    kubectl rollout status --namespace $namespace deployment --timeout=5m >/dev/null || give_up "the sample workloads did not start"
  done
}

await_scan() {
  say "waiting for the default scan, which covers every namespace"
  local deadline=$((SECONDS + 600)) state shown=''
  local ready='{.status.conditions[0].reason}: {.status.conditions[0].message}'
  until [[ $shown == ScanCompleted:* ]]; do
    ((SECONDS < deadline)) || give_up "the scan did not complete in ten minutes"
    state=$(kubectl get --namespace $NAMESPACE namespacescan/stocktake-default --ignore-not-found --output "jsonpath=$ready")
    [[ $state == "$shown" || $state == ': ' || -z $state ]] || echo "    $state"
    shown=$state
    case $state in ScanFailed:* | InvalidSpec:* | BuildFailed:* | RBACInsufficient:*) give_up "the scan failed" ;; esac
    sleep 0.5
  done
  printf '\n$ kubectl sbom status\n'
  kubectl sbom status 2>&1
}

search() {
  local command=(kubectl sbom find libc6 --version '<3')
  retry 120 "${command[@]}" || give_up "the catalog did not find libc6"
  retry 60 not_found left-pad || true # the scan may have completed before the last sample started
  printf "\n$ kubectl sbom find libc6 --version '<3'\n"
  "${command[@]}" 2>&1
  printf '\n$ kubectl sbom find left-pad\n'
  kubectl sbom find left-pad 2>&1 || echo "(exit code $?)"
}

not_found() {
  local code=0
  kubectl sbom find "$1" || code=$?
  ((code == 1))
}

give_up() {
  kubectl get pods --all-namespaces >&2
  die "$1. The cluster is still up: source ${ENV_FILE#"$ROOT/"} to look at it"
}

start() {
  cluster check
  have make || die "make is not on PATH: install it"
  cluster tools
  say "building Stocktake, which takes some minutes the first time"
  make --silent build-linux build
  cluster up
  write_env
  # shellcheck source=/dev/null
  source "$ENV_FILE"
  install "$@"
  write_nats_env
  run_samples
  await_scan
  search
  show_vulnerabilities
}

up() {
  start "$@"
  finish
}

finish() {
  [[ $SANDBOX != demo ]] || printf '\nThe cluster is still up. Reach it with: source .local/env\nRemove it with: make demo-down\n'
}

down() {
  cluster down
  rm -rf "$ENV_FILE" "$ENV_FILE".*
}

case ${1:-} in
  up | full | down) "$@" ;;
  *) die "usage: demo.sh up|full [HELM_FLAG...] | down" ;;
esac
