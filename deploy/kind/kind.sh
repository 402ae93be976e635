#!/usr/bin/env bash
# Usage: kind.sh check | tools | up | env | values | samples | down
#
# A kind cluster and a registry, for machines with Docker and the internet. The commands mean what
# they do for sandbox.sh. It keeps to the bash 3.2 of macOS.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=hack/lib.sh
source "$HERE/../../hack/lib.sh"

NAME=stocktake-${SANDBOX:-demo}
STATE=$LOCAL/kind/${SANDBOX:-demo}
NODE=$NAME-control-plane
REGISTRY_CONTAINER=$NAME-registry

check() {
  have go || die "Go is not on PATH: install the version that go.mod names, or a later one"
  docker info >/dev/null 2>&1 || die "kind needs a running Docker: start it, or on Linux set CLUSTER=sandbox"
}

tools() { "$ROOT/hack/tools.sh" kubectl helm crane kind; }

# published CONTAINER PORT prints the address on this machine's loopback that leads there.
published() { docker port "$1" "$2/tcp" | sed -n 1p; }

# The shell reaches the registry on loopback. That address means nothing in the cluster, so kubelet
# and Stocktake are each given this one as its mirror.
mirror() { echo "http://$(docker inspect --format '{{.NetworkSettings.Networks.kind.IPAddress}}' "$REGISTRY_CONTAINER"):5000"; }

up() {
  mkdir -p "$STATE"
  if kind get clusters 2>/dev/null | grep -x "$NAME" >/dev/null; then
    docker start "$NODE" >/dev/null
    retry 60 kind export kubeconfig --name "$NAME" --kubeconfig "$STATE/kubeconfig" || die "the cluster $NAME did not come back: run make demo-down"
  else
    say "starting the kind cluster $NAME"
    kind create cluster --name "$NAME" --config "$HERE/cluster.yaml" --kubeconfig "$STATE/kubeconfig" --wait 3m
  fi
  docker start "$REGISTRY_CONTAINER" >/dev/null 2>&1 ||
    docker run --detach --name "$REGISTRY_CONTAINER" --network kind --publish 127.0.0.1::5000 registry:3 >/dev/null
  local registry
  registry=$(published "$REGISTRY_CONTAINER" 5000)
  retry 30 crane catalog "$registry" || die "the registry did not start: see docker logs $REGISTRY_CONTAINER"
  docker exec "$NODE" mkdir -p "/etc/containerd/certs.d/$registry"
  printf '[host."%s"]\n' "$(mirror)" | docker exec --interactive "$NODE" cp /dev/stdin "/etc/containerd/certs.d/$registry/hosts.toml"
  retry 120 kubectl --kubeconfig "$STATE/kubeconfig" get serviceaccount/default || die "the API server of $NAME does not answer"
}

print_env() {
  printf 'export %s=%q\n' KUBECONFIG "$STATE/kubeconfig" REGISTRY "$(published "$REGISTRY_CONTAINER" 5000)" NATS_ADDRESS "$(published "$NODE" "$NATS_NODE_PORT")"
  local roots
  for roots in "${SSL_CERT_FILE:-}" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
    if [[ -f $roots ]]; then printf 'export SSL_CERT_FILE=%q\n' "$roots" && break; fi
  done
}

values() { printf 'registries: {mirrors: {"%s": ["%s"]}}\n' "$(published "$REGISTRY_CONTAINER" 5000)" "$(mirror)"; }

samples() {
  local registry pair
  registry=$(published "$REGISTRY_CONTAINER" 5000)
  for pair in debian:stable-slim=samples/debian:1 busybox:stable=busybox:1; do
    crane digest "$registry/${pair#*=}" >/dev/null 2>&1 ||
      quietly crane copy --platform "linux/$(go env GOHOSTARCH)" "${pair%=*}" "$registry/${pair#*=}"
  done
}

down() {
  [[ -d $STATE ]] || return 0
  check
  kind delete cluster --name "$NAME" --kubeconfig "$STATE/kubeconfig"
  docker rm --force --volumes "$REGISTRY_CONTAINER" >/dev/null 2>&1 || true # it may never have been made
  rm -rf "$STATE"
}

case ${1:-} in
  check | tools | up | values | samples | down) "$1" ;;
  env) print_env ;;
  *) die "usage: kind.sh check | tools | up | env | values | samples | down" ;;
esac
