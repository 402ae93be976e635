#!/usr/bin/env bash
# Prints a directory of layers with real packages, for the scanner's benchmarks. It makes those that
# are missing, which needs root on Debian, and Node.js with npm.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=deploy/sandbox/samples.sh
source "$ROOT/deploy/sandbox/samples.sh"

CORPUS=$CACHE/corpus
((EUID == 0)) || die "the corpus is made with chroot: run this as root"
for program in mmdebstrap npm; do have $program || die "$program is not on PATH: install it"; done
mkdir -p "$CORPUS"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

# layer NAME COMMAND...: what COMMAND adds to $root.
layer() {
  [[ ! -f $CORPUS/$1.tar.gz ]] || return 0
  say "making the layer $1"
  rm -rf "$root" "$work/stamp"
  mkdir "$root"
  "${@:2}" >&2
  local changed=()
  [[ ! -f $work/stamp ]] || changed=(-cnewer "$work/stamp")
  find "$root" -mindepth 1 "${changed[@]}" -printf '%P\0' | sort -z |
    tar -C "$root" --null --no-recursion -T - -c | gzip >"$CORPUS/partial"
  mv "$CORPUS/partial" "$CORPUS/$1.tar.gz"
}

base() { tar -C "$root" -xf "$(debian_root)"; }

# debs PACKAGE...: installs on the base, as a Dockerfile would.
debs() {
  base
  mkdir -p "$root/debs/partial"
  apt-get install -qq --download-only --no-install-recommends -o "Dir::State::status=$root/var/lib/dpkg/status" \
    -o "Dir::Cache=$work" -o "Dir::Cache::archives=$root/debs" -o APT::Sandbox::User=root "$@" >/dev/null
  touch "$work/stamp"
  quietly unshare --net --pid --fork "--mount-proc=$root/proc" chroot "$root" \
    sh -c 'DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /debs/*.deb'
  rm -rf "$root/debs" "$root"/var/cache/apt/*.bin
}

modules() { quietly npm install --prefix "$root/app" --ignore-scripts --no-audit --no-fund --no-update-notifier "$@"; }

node_app() {
  install -D "$(command -v node)" "$root/usr/local/bin/node"
  mkdir -p "$root/usr/local/lib/node_modules"
  cp -r "$(dirname "$(readlink -f "$(command -v npm)")")/.." "$root/usr/local/lib/node_modules/npm"
  modules express@4 eslint@8 webpack@5
}

programs() { go -C "$ROOT" build -ldflags '-s -w' -o "$root/usr/local/bin/" "$@"; }

# assets MEGABYTES: files of 40 kB that hold no packages.
assets() {
  mkdir "$root/assets"
  head -c "$1"000000 /dev/urandom | split -b 40000 -a 5 - "$root/assets/"
}

# database MODULE FILE PATH ID VERSION: copies a real package database from a Go module's test data.
database() {
  install -D -m 644 "$(go -C "$ROOT" list -m -f '{{.Dir}}' "$1")/$2" "$root/$3"
  mkdir "$root/etc"
  printf 'ID=%s\nVERSION_ID=%s\n' "$4" "$5" >"$root/etc/os-release"
}

[[ -f $CORPUS/java.tar.gz ]] || apt-get update -qq >&2
layer debian base
layer python debs python3 python3-pip python3-venv python3-flask python3-requests python3-yaml python3-sqlalchemy
layer java debs default-jre-headless maven
layer node node_app
layer go programs ./cmd/transfer ./services/watcher
layer static programs github.com/nats-io/nats-server/v2
layer assets-100 assets 100
layer assets-1000 assets 1000
layer apk database github.com/anchore/syft syft/pkg/cataloger/alpine/testdata/multiple-2/lib/apk/db/installed lib/apk/db/installed alpine 3.16
layer rpm database github.com/anchore/go-rpmdb pkg/testdata/rockylinux-9/rpmdb.sqlite var/lib/rpm/rpmdb.sqlite rocky 9
for name in curl jq less nano netcat-openbsd procps rsync sqlite3 unzip wget; do layer "on-base-$name" debs $name; done
for name in axios chalk commander dayjs express fastify koa lodash pino yargs; do layer "on-base-$name" modules $name; done
echo "$CORPUS"
