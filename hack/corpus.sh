#!/usr/bin/env bash
# Prints a directory of layers with real packages, for the scanner's benchmarks. It makes those that
# are missing, which needs root on Debian, Node.js with npm, and micromamba.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=deploy/sandbox/samples.sh
source "$ROOT/deploy/sandbox/samples.sh"

CORPUS=$CACHE/corpus
((EUID == 0)) || die "the corpus is made with chroot: run this as root"
for program in mmdebstrap npm micromamba zip unzip zstd; do have $program || die "$program is not on PATH: install it"; done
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

# download_debs PACKAGE...: puts in $root/debs the packages that the base lacks.
download_debs() {
  base
  mkdir -p "$root/debs/partial"
  apt-get install -qq --download-only --no-install-recommends -o "Dir::State::status=$root/var/lib/dpkg/status" \
    -o "Dir::Cache=$work" -o "Dir::Cache::archives=$root/debs" -o APT::Sandbox::User=root "$@" >/dev/null
}

# debs PACKAGE...: installs on the base, as a Dockerfile would.
debs() {
  download_debs "$@"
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

conda() {
  quietly micromamba create --yes --root-prefix "$work/mamba" --prefix "$root/opt/conda" --override-channels \
    --channel conda-forge --always-copy "$@"
}

# wheels PACKAGE...: conda-forge's builds stand in for wheels. Without conda's own records, they look as pip leaves them.
wheels() {
  conda "$@"
  rm -r "$root/opt/conda/conda-meta"
  mkdir "$root/usr"
  mv "$root/opt/conda" "$root/usr/local"
}

# fat_jar PACKAGE...: nests the packages' libraries in one JAR, uncompressed, as Spring Boot does.
fat_jar() {
  local deb application=$work/application
  download_debs "$@"
  for deb in "$root"/debs/*-java_*.deb; do dpkg-deb --extract "$deb" "$work/jars"; done
  rm -rf "${root:?}"/*
  mkdir -p "$application"/{BOOT-INF/lib,META-INF} "$root/app"
  find "$work/jars/usr/share/java" -type f -name '*.jar' -exec cp -t "$application/BOOT-INF/lib" {} +
  printf 'Manifest-Version: 1.0\nImplementation-Title: shop\nImplementation-Version: 1.0\n' >"$application/META-INF/MANIFEST.MF"
  (cd "$application" && zip -qr0 "$root/app/shop-1.0.jar" .)
}

# slice LAYER N: the top-level modules of an npm layer whose position ends in the two digits N.
slice() {
  [[ -d $work/$1 ]] || { mkdir "$work/$1" && tar -C "$work/$1" -xf "$CORPUS/$1.tar.gz"; }
  mkdir -p "$root/app/node_modules"
  find "$work/$1/app/node_modules" -mindepth 1 -maxdepth 1 -not -name '[@.]*' | sort |
    awk -v n="$2" 'NR <= 500 && NR % 100 == n' | xargs cp -a -t "$root/app/node_modules"
}

# recompress LAYER: the same layer in zstd.
recompress() {
  [[ ! -f $CORPUS/$1-zstd.tar.zst ]] || return 0
  gzip -dc "$CORPUS/$1.tar.gz" | zstd -q >"$CORPUS/partial"
  mv "$CORPUS/partial" "$CORPUS/$1-zstd.tar.zst"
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

[[ -f $CORPUS/fat-jar.tar.gz ]] || apt-get update -qq >&2
layer debian base
layer python debs python3 python3-pip python3-venv python3-flask python3-requests python3-yaml python3-sqlalchemy
layer java debs default-jre-headless maven
layer build debs build-essential autoconf automake libtool cmake gdb git mercurial subversion curl wget gnupg openssh-client \
  imagemagick libmagickwand-dev libcurl4-openssl-dev libssl-dev libpq-dev default-libmysqlclient-dev libsqlite3-dev libxml2-dev \
  libxslt1-dev libyaml-dev libffi-dev libgmp-dev libkrb5-dev libevent-dev libreadline-dev libncurses-dev libgtk-3-dev \
  libavformat-dev libvips-dev ffmpeg python3-dev python3-pip ruby-dev tk-dev graphviz ghostscript qtbase5-dev libsdl2-dev
layer fat-jar fat_jar libspring-web-servlet-java libspring-jdbc-java libspring-orm-java libtomcat10-embed-java libjackson2-databind-java \
  libhibernate3-java liblog4j2-java libnetty-java libguava-java libbcprov-java libpostgresql-jdbc-java libicu4j-java liblucene8-java
layer conda conda python=3.12 pip numpy pandas matplotlib-base jupyterlab
layer wheels wheels python=3.12 pip numpy scipy pandas pyarrow scikit-learn numba
layer node node_app
layer npm modules --legacy-peer-deps react-scripts@5 gatsby@5 @angular/cli@17 @nestjs/cli@10 @vue/cli@5 lerna@8
for n in $(seq 1 99); do layer "slice-$n" slice npm "$n"; done
recompress debian
recompress python
layer go programs ./cmd/transfer ./services/watcher
layer static programs github.com/nats-io/nats-server/v2
layer assets-100 assets 100
layer assets-1000 assets 1000
layer apk database github.com/anchore/syft syft/pkg/cataloger/alpine/testdata/multiple-2/lib/apk/db/installed lib/apk/db/installed alpine 3.16
layer rpm database github.com/anchore/go-rpmdb pkg/testdata/rockylinux-9/rpmdb.sqlite var/lib/rpm/rpmdb.sqlite rocky 9
for name in curl jq less nano netcat-openbsd procps rsync sqlite3 unzip wget; do layer "on-base-$name" debs $name; done
for name in axios chalk commander dayjs express fastify koa lodash pino yargs; do layer "on-base-$name" modules $name; done
echo "$CORPUS"
