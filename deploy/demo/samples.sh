# shellcheck shell=bash
# The demo's workloads: a Debian system, a Go program and a lone C program.

# debian_root prints the path of a minimal Debian system, made from this machine's own sources.
debian_root() {
  local tar=$CACHE/samples/debian.tar sources=()
  if [[ ! -f $tar ]]; then
    say "making a Debian image"
    mkdir -p "${tar%/*}"
    if grep -qx ID=debian /etc/os-release; then
      mapfile -t sources < <(find /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources -size +0 2>/dev/null)
    fi
    # Where there are none, mmdebstrap uses Debian's.
    # shellcheck disable=SC2016 # the hook expands it
    mmdebstrap --quiet --variant=apt --format=tar --customize-hook='rm -rf "$1"/etc/apt/sources.list*' \
      "$( ((${#sources[@]})) && sed -n 's/^VERSION_CODENAME=//p' /etc/os-release || echo stable)" "$tar.new" "${sources[@]}" >&2
    mv "$tar.new" "$tar"
  fi
  echo "$tar"
}

push_samples() {
  local platform root
  platform=linux/$(go env GOHOSTARCH)
  if ! crane digest "$REGISTRY/samples/debian:1" >/dev/null 2>&1; then
    root=$(debian_root)
    crane append --oci-empty-base -f "$root" -t "$REGISTRY/samples/debian:base" >/dev/null 2>&1
    crane mutate --set-platform "$platform" --env PATH=/usr/bin:/bin "$REGISTRY/samples/debian:base" -t "$REGISTRY/samples/debian:1" >/dev/null 2>&1
  fi
  crane digest "$REGISTRY/samples/nats:1" >/dev/null 2>&1 ||
    crane copy "$(kubectl get --namespace "$NAMESPACE" statefulset/stocktake-nats --output 'jsonpath={..image}')" "$REGISTRY/samples/nats:1" 2>/dev/null
}

run_samples() {
  push_samples
  say "starting sample workloads in the namespace demo"
  sed "s|REGISTRY|$REGISTRY|" "$HERE/workloads.yaml" | kubectl apply -f - >/dev/null
  kubectl rollout status --namespace demo deployment --timeout=5m >/dev/null || give_up "the sample workloads did not start"
}
