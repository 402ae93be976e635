# shellcheck shell=bash
# A sample image with real packages, made without downloading one.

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
  local root
  eval "$(print_env)"
  ! crane digest "$REGISTRY/samples/debian:1" >/dev/null 2>&1 || return 0
  root=$(debian_root)
  quietly crane append --oci-empty-base -f "$root" -t "$REGISTRY/samples/debian:base"
  quietly crane mutate --set-platform "linux/$(go env GOHOSTARCH)" --env PATH=/usr/bin:/bin "$REGISTRY/samples/debian:base" -t "$REGISTRY/samples/debian:1"
}
