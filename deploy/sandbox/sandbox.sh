#!/usr/bin/env bash
# A real one-node Kubernetes cluster, with a registry, that needs no Docker and downloads no image.
#
#   sandbox.sh check      say whether this machine can run it
#   sandbox.sh tools      install the programs that it runs
#   sandbox.sh up         start it, unless it is running
#   sandbox.sh env        print the variables that reach it, as shell exports
#   sandbox.sh values     print the chart values that let Jobs reach its registry
#   sandbox.sh debian     make a Debian image, which needs no cluster
#   sandbox.sh samples    add that image to the registry
#   sandbox.sh vault      start a Vault on its node, and print its variables
#   sandbox.sh join NAME  let its pods and those of another reach each other's node
#   sandbox.sh in CMD...  run CMD inside its namespaces
#   sandbox.sh net CMD... run CMD on its network, as a server that its pods can reach
#   sandbox.sh down       stop it and remove its state, volumes included
#
# SANDBOX names the cluster (default: demo); clusters with different names run side by side.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=hack/lib.sh
source "$HERE/../../hack/lib.sh"
# shellcheck source=deploy/sandbox/host.sh
source "$HERE/host.sh"
# shellcheck source=deploy/sandbox/cgroup.sh
source "$HERE/cgroup.sh"
# shellcheck source=deploy/sandbox/samples.sh
source "$HERE/samples.sh"
# shellcheck source=deploy/sandbox/extras.sh
source "$HERE/extras.sh"

export SANDBOX=${SANDBOX:-demo}
[[ $SANDBOX =~ ^[a-z0-9][a-z0-9-]*$ ]] || die "SANDBOX is '$SANDBOX'; use lower-case letters, digits and dashes"
STATE=$LOCAL/sandbox/$SANDBOX

tools() {
  check
  install_packages
  "$ROOT/hack/tools.sh" kubectl helm crane kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy \
    runc coredns etcd containerd containerd-shim-runc-v2
}

# running succeeds only for the process that `up` started, never for another process with a reused id.
running() {
  [[ -f $STATE/pid ]] && grep -qzFx "$STATE" "/proc/$(<"$STATE/pid")/cmdline" 2>/dev/null
}

stopped() { ! running; }

first_process() { pgrep --parent "$(<"$STATE/pid")"; }

up() {
  check
  if running && [[ -e $STATE/ready ]]; then return; fi
  down
  say "starting the cluster '$SANDBOX'"
  mkdir -p "$STATE/log"
  chmod 700 "$STATE"
  # shellcheck disable=SC2046 # the prefix is a list of words
  setsid $(cgroup_scope) "$HERE/sandbox.sh" launch >"$STATE/log/node.log" 2>&1 </dev/null &
  retry 10 test -e "$STATE/unshared" || give_up "could not create its namespaces"
  cgroup_release "$(<"$STATE/pid")"
  connect "$(first_process)" >"$STATE/subnet.new" || give_up "could not create its network"
  mv "$STATE/subnet.new" "$STATE/subnet"
  retry 180 settled || true
  [[ -e $STATE/ready ]] || give_up "did not become ready"
}

settled() { [[ -e $STATE/ready ]] || stopped; }

give_up() {
  tail -n 20 "$STATE/log/node.log" >&2
  stop
  die "the cluster $1; its logs are in $STATE/log"
}

launch() {
  cgroup_enter "stocktake-$$"
  echo $$ >"$STATE/pid"
  exec unshare --cgroup --mount --net --pid --uts --ipc --fork --mount-proc --kill-child "$HERE/node.sh" "$STATE"
}

# stop ends the PID namespace, which takes every process, mount and interface with it.
stop() {
  if running; then
    kill -KILL "$(first_process || cat "$STATE/pid")"
    retry 60 stopped || die "process $(<"$STATE/pid") did not end"
  fi
  cgroup_remove
}

down() {
  [[ -d $STATE ]] || return 0
  ((EUID == 0)) || die "stopping the cluster needs root: run this with sudo"
  stop
  rm -rf "$STATE"
}

need_running() {
  running || die "the cluster '$SANDBOX' is not running"
}

print_env() {
  need_running
  local ip
  ip=$(<"$STATE/subnet").1
  printf 'export %s=%q\n' KUBECONFIG "$STATE/kubeconfig" NODE_IP "$ip" NATS_ADDRESS "$ip:$NATS_NODE_PORT" REGISTRY "$ip:5000" \
    REGISTRY_CA "$STATE/pki/ca.crt" SSL_CERT_FILE "$STATE/pki/bundle.crt" \
    NO_PROXY "$ip${NO_PROXY:+,$NO_PROXY}" no_proxy "$ip${no_proxy:+,$no_proxy}"
}

print_values() {
  eval "$(print_env)"
  printf 'injector: {vault: {address: "https://%s:8200"}}\n' "$NODE_IP"
  printf 'store: {garage: {image: "%s"}}\ncaBundle:\n  pem: |\n' "$REGISTRY/$GARAGE_IMAGE"
  sed 's/^/    /' "$STATE/pki/ca.crt"
}

inside() {
  need_running
  eval "$(print_env)"
  exec nsenter --target "$(first_process)" --cgroup --mount --net --pid --uts --ipc --wd="$PWD" "$@"
}

case ${1:-} in
  check | tools | up | down | launch | running) "$1" ;;
  env) print_env ;;
  values) print_values ;;
  debian) debian_root ;;
  samples) push_samples ;;
  vault) start_vault ;;
  join) join "${2:?name the other cluster}" ;;
  in) inside "${@:2}" ;;
  net) need_running && exec nsenter --target "$(first_process)" --net "${@:2}" ;;
  *) sed -n '2,17s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
