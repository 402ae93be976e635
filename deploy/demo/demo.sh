#!/usr/bin/env bash
# Usage: demo.sh up [HELM_FLAG...] | down
#
# `up` starts a cluster, installs Stocktake from this checkout and scans sample workloads. Running
# it again upgrades what has changed.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=hack/lib.sh
source "$HERE/../../hack/lib.sh"
# shellcheck source=deploy/demo/samples.sh
source "$HERE/samples.sh"
cd "$ROOT"

export SANDBOX=${SANDBOX:-demo}
CLUSTER=deploy/sandbox/sandbox.sh
ENV_FILE=$LOCAL/env
[[ $SANDBOX == demo ]] || ENV_FILE+=-$SANDBOX
NAMESPACE=stocktake
NATS_PORT=30422

write_env() {
  {
    $CLUSTER env
    # shellcheck disable=SC2016 # expanded by whoever sources the file
    printf 'export PATH=%q:%q:"$PATH"\n' "$ROOT/bin" "$LOCAL/bin"
    printf 'export STOCKTAKE_NAMESPACE=%q\n' $NAMESPACE
    # shellcheck disable=SC2016
    printf 'export NATS_URL="nats://$NODE_IP:%s"\n' $NATS_PORT
  } >"$ENV_FILE"
}

install() {
  # The tag follows the binaries, so that only a change restarts the pods.
  local tag
  tag=dev-$(cat bin/* | cksum | cut -d' ' -f1)
  say "pushing the images to $REGISTRY"
  make --silent images "REGISTRY=$REGISTRY" "TAG=$tag" >/dev/null
  say "installing the chart"
  helm upgrade --install stocktake deploy/helm/stocktake --namespace $NAMESPACE --create-namespace --wait --timeout 5m \
    --set "global.imageRegistry=$REGISTRY" --set "image.tag=$tag" --set "defaultPlatform=linux/$(go env GOHOSTARCH)" \
    --set-file "caBundle.pem=$REGISTRY_CA" "$@" >/dev/null || give_up "the chart did not become ready"
  sed "s/NATS_PORT/$NATS_PORT/" "$HERE/nats.yaml" | kubectl apply --namespace $NAMESPACE -f - >/dev/null
}

scan() {
  say "applying examples/namespacescan.yaml"
  kubectl apply -f examples/namespacescan.yaml >/dev/null
  local deadline=$((SECONDS + 600)) state shown=''
  local ready='{.status.conditions[0].reason}: {.status.conditions[0].message}'
  until [[ $shown == ScanCompleted:* ]]; do
    ((SECONDS < deadline)) || give_up "the scan did not complete in ten minutes"
    state=$(kubectl get --namespace $NAMESPACE namespacescan/demo --output "jsonpath=$ready")
    [[ $state == "$shown" || $state == ': ' ]] || echo "    $state"
    shown=$state
    case $state in ScanFailed:* | InvalidSpec:* | BuildFailed:* | RBACInsufficient:*) give_up "the scan failed" ;; esac
    sleep 0.5
  done
  kubectl wait --namespace $NAMESPACE --for=condition=Ready namespacescan/demo --timeout=5m >/dev/null
  echo
  kubectl get --namespace $NAMESPACE imagescans --field-selector spec.scanName=demo --sort-by '.spec.refs[0]' \
    --output 'custom-columns=IMAGE:.spec.refs[0],PACKAGES:.status.sbom.packageCount,SBOM:.status.sbom.location'
}

give_up() {
  kubectl get pods --all-namespaces >&2
  die "$1. The cluster is still up: source ${ENV_FILE#"$ROOT/"} to look at it"
}

up() {
  $CLUSTER check
  have make || die "make is not on PATH: install it"
  $CLUSTER tools
  say "building Stocktake, which takes some minutes the first time"
  make --silent build
  $CLUSTER up
  write_env
  # shellcheck source=/dev/null
  source "$ENV_FILE"
  install "$@"
  run_samples
  scan
  [[ $SANDBOX != demo ]] || printf '\nThe cluster is still up. Reach it with: source .local/env\nRemove it with: make demo-down\n'
}

down() {
  $CLUSTER down
  rm -f "$ENV_FILE"
}

case ${1:-} in
  up | down) "$@" ;;
  *) die "usage: demo.sh up [HELM_FLAG...] | down" ;;
esac
