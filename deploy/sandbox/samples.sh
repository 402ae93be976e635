# shellcheck shell=bash
# Images made without downloading one: a sample with real packages, and Garage.

GARAGE_IMAGE=samples/garage:v2.2.0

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

# push_garage lays out the program as its makers' image does, with the libraries that this build needs.
push_garage() {
  local files=$STATE/garage library
  ! crane digest "$REGISTRY/$GARAGE_IMAGE" >/dev/null 2>&1 || return 0
  if ! "$ROOT/hack/tools.sh" garage; then
    say "without Garage, the store add-on has no image to run"
    return
  fi
  install -D "$LOCAL/bin/garage" "$files/garage"
  for library in $(ldd "$(readlink -f "$LOCAL/bin/garage")" | grep -oE '/[^ ]+'); do
    [[ $library != */ld-* ]] || install -D "$library" "$files$library"
    install -D "$library" "$files/lib/${library##*/}"
  done
  tar -C "$files" -cf "$files.tar" .
  quietly crane append --oci-empty-base -f "$files.tar" -t "$REGISTRY/samples/garage:base"
  quietly crane mutate --set-platform "linux/$(go env GOHOSTARCH)" --env LD_LIBRARY_PATH=/lib "$REGISTRY/samples/garage:base" -t "$REGISTRY/$GARAGE_IMAGE"
}

push_samples() {
  local tar
  eval "$(print_env)"
  push_garage
  ! crane digest "$REGISTRY/samples/debian:1" >/dev/null 2>&1 || return 0
  tar=$(debian_root)
  quietly crane append --oci-empty-base -f "$tar" -t "$REGISTRY/samples/debian:base"
  quietly crane mutate --set-platform "linux/$(go env GOHOSTARCH)" --env PATH=/usr/bin:/bin "$REGISTRY/samples/debian:base" -t "$REGISTRY/samples/debian:1"
}
