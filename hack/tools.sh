#!/usr/bin/env bash
# Usage: tools.sh PROGRAM...
#
# Links each program into .local/bin. It comes from PATH if a recent enough one is there, else
# from conda-forge if micromamba is installed, else from upstream: a checksummed release or a
# Go module. Downloads and builds are kept in $STOCKTAKE_CACHE and shared between checkouts.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

KUBERNETES=1.34.3
OS=$(go env GOHOSTOS)
ARCH=$(go env GOHOSTARCH)

# describe PROGRAM sets:
#   oldest    the oldest version to accept from PATH; empty when only the pinned one will do
#   probe     the arguments that print its version
#   conda     its conda-forge package, if it has one
#   upstream  the function, with arguments, that gets it from upstream into $dir
describe() {
  oldest='' probe=(--version) conda='' upstream=()
  local github=https://github.com url
  case $1 in
    kubectl | kubelet | kube-*)
      oldest=1.34.0 conda=kubernetes-server=$KUBERNETES
      url=https://dl.k8s.io/release/v$KUBERNETES/bin/$OS/$ARCH/$1
      upstream=(release "$url" "$url.sha256")
      case $1 in
        kubectl) probe=(version --client) conda=kubernetes-client=$KUBERNETES ;;
        kube-apiserver) upstream=(envtest) ;;
        kubelet | kube-proxy) conda=kubernetes-node=$KUBERNETES ;;
      esac
      ;;
    helm)
      oldest=3.17.0 probe=(version --short) conda=kubernetes-helm=4.2.0
      url=https://get.helm.sh/helm-v4.2.0-$OS-$ARCH.tar.gz
      upstream=(release "$url" "$url.sha256sum")
      ;;
    runc)
      oldest=1.2.0 conda=runc=1.4.1
      url=$github/opencontainers/runc/releases/download/v1.4.1
      upstream=(release "$url/runc.$ARCH" "$url/runc.sha256sum")
      ;;
    coredns)
      oldest=1.8.4 conda=coredns=1.8.4
      url=$github/coredns/coredns/releases/download/v1.14.7/coredns_1.14.7_${OS}_$ARCH.tgz
      upstream=(release "$url" "$url.sha256")
      ;;
    crane)
      oldest=0.20.0 probe=(version) conda=crane=0.21.6
      upstream=(module github.com/google/go-containerregistry/cmd/crane@v0.22.1)
      ;;
    golangci-lint)
      oldest=2.12.0 conda=golangci-lint=2.12.2
      upstream=(module github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)
      ;;
    shellcheck) oldest=0.9.0 conda=shellcheck=0.11.0 ;;
    etcd)
      # conda-forge's version is too old, and a machine that relies on conda-forge may not reach envtest's downloads.
      oldest=3.5.13 upstream=(envtest)
      if have micromamba; then upstream=(pinned etcd); fi
      ;;
    kind) oldest=0.30.0 upstream=(module sigs.k8s.io/kind@v0.33.0) ;;
    oras) oldest=1.2.0 probe=(version) conda=oras=1.2.3 upstream=(module oras.land/oras/cmd/oras@v1.2.3) ;;
    chromium) oldest=120.0.0 upstream=(system chromium) ;;
    npm) oldest=7.0.0 conda=nodejs=22 upstream=(system npm) ;;
    axe-core)
      local integrity=sha512-FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ==
      upstream=(npm_script axe-core@4.14.1 axe.min.js "$integrity")
      ;;
    time) upstream=(debian time) ;;
    trivy) oldest=0.70.0 conda=trivy=0.70.0 ;;
    syft) upstream=(module "github.com/anchore/syft/cmd/syft@$(go -C "$ROOT" list -m -f '{{.Version}}' github.com/anchore/syft)") ;;
    grype) upstream=(dependency github.com/anchore/grype/cmd/grype) ;;
    promtool) oldest=2.42.0 upstream=(debian prometheus) ;;
    garage) oldest=2.0.0 conda=garage=2.2.0 ;;
    vault) oldest=1.17.0 conda=vault=2.0.1 ;;
    postgres) oldest=14.0 conda=postgresql=17 PATH+=$(printf ':%s' /usr/lib/postgresql/*/bin) ;; # Debian keeps it off PATH
    containerd | containerd-shim-runc-v2) oldest=2.2.0 probe=(-v) upstream=(pinned containerd -tags 'no_btrfs no_devmapper no_zfs') ;;
    controller-gen) upstream=(pinned controller-gen) ;;
    *) die "tools.sh does not know the program '$1'" ;;
  esac
}

from_path() {
  local found version
  [[ -n $oldest ]] || return 1
  found=$(PATH=${PATH//"$LOCAL/bin:"/} command -v "$program") || return 1
  version=$(KUBECONFIG=/dev/null "$found" "${probe[@]}" 2>&1 | grep -oE '[0-9]+\.[0-9]+(\.[0-9]+)?' | sed -n 1p) || return 1
  [[ $(printf '%s\n' "$oldest" "$version" | sort -V | sed -n 1p) == "$oldest" ]] || return 1
  path=$found
}

from_conda() {
  [[ -n $conda ]] && have micromamba || return 1
  local prefix=$CACHE/conda/${conda/=/-}
  path=$prefix/bin/$program
  [[ -x $path ]] && return
  say "installing $conda"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$conda" >&2
}

from_upstream() {
  ((${#upstream[@]})) || die "$program $oldest or later is needed: install it with your package manager, or install micromamba"
  local pins=''
  [[ ${upstream[0]} != pinned ]] || pins=$(cat "$ROOT/hack/tools/${upstream[1]}/go.mod")
  # A benchmark must not compare with the slower build that CI makes.
  [[ ${upstream[0]} != dependency ]] || pins="$(grep github.com/anchore/ "$ROOT/go.mod") $GOFLAGS"
  dir=$CACHE/tools/$(cksum <<<"${upstream[*]} $pins" | cut -d' ' -f1)
  path=$dir/$program
  [[ -x $path ]] && return
  say "getting $program"
  mkdir -p "$dir"
  "${upstream[@]}"
}

# release URL CHECKSUM_URL: a program, or a gzipped tar that holds it.
release() {
  local file=$dir/download sum
  curl --fail --silent --show-error --location --output "$file" "$1" || die "could not download $1"
  sum=$(openssl dgst -sha256 -r "$file" | cut -d' ' -f1)
  [[ $(curl --fail --silent --show-error --location "$2") == *"$sum"* ]] || die "$1 does not match the checksum at $2"
  if [[ $1 == *gz ]]; then
    mkdir -p "$dir/unpacked"
    tar -xzf "$file" -C "$dir/unpacked"
    file=$(find "$dir/unpacked" -type f -name "$program")
  fi
  chmod +x "$file"
  mv "$file" "$path"
}

module() { GOWORK=off GOBIN=$dir go install "$1"; }

# dependency PACKAGE: a program of a module that the project uses, at the same versions, so that little is compiled twice.
dependency() { go -C "$ROOT" build -ldflags '-s -w' -o "$dir/" "$1"; }

# npm_script PACKAGE FILE INTEGRITY: one file of a package, from the registry that npm is configured with.
npm_script() {
  "$ROOT/hack/tools.sh" npm
  local archive node_dir
  # conda-forge's npm finds node only on PATH.
  node_dir=$(dirname "$(readlink "$LOCAL/bin/npm")")
  archive=$dir/$(cd "$dir" && PATH=$node_dir:$PATH npm pack --loglevel=error --ignore-scripts "$1")
  [[ sha512-$(openssl dgst -sha512 -binary "$archive" | openssl base64 -A) == "$3" ]] || die "$1 does not match its checksum"
  tar -xzf "$archive" -C "$dir" "package/$2"
  chmod +x "$dir/package/$2" # Whatever is linked counts as installed once it is executable.
  mv "$dir/package/$2" "$path"
}

# envtest gets controller-runtime's builds of kube-apiserver and etcd, which exist for macOS too.
envtest() {
  local assets
  [[ -x $dir/setup-envtest ]] || module sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3
  assets=$("$dir/setup-envtest" use "${KUBERNETES%.*}.x" --bin-dir "$dir/store" --print path ${ENVTEST_INDEX:+--index "$ENVTEST_INDEX"})
  ln -sfn "$assets/$program" "$path"
}

# system PACKAGE installs one that needs its libraries.
system() {
  if ! have "$program"; then
    if ! have apt-get || ((EUID != 0)); then die "$program is needed: install it with your package manager"; fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive quietly apt-get install -y -qq --no-install-recommends "$1" fonts-dejavu-core
  fi
  ln -sfn "$(command -v "$program")" "$path"
}

# debian PACKAGE unpacks it without installing it, which needs no root and starts no server.
debian() {
  have apt-get || die "$program is needed: install it with your package manager"
  mkdir -p "$dir/apt/lists/partial"
  local apt=(apt-get -qq -o "Dir::State::Lists=$dir/apt/lists" -o "Dir::Cache=$dir/apt" -o "APT::Sandbox::User=$(id -un)")
  (
    cd "$dir/apt"
    "${apt[@]}" update
    # Later releases of Debian have the program in a package of its own.
    "${apt[@]}" download "$program" 2>/dev/null || "${apt[@]}" download "$1"
    dpkg-deb --extract ./*.deb .
  ) >&2
  mv "$dir/apt/usr/bin/$program" "$path"
  rm -rf "$dir/apt"
}

# pinned NAME [FLAG...]: the tools of hack/tools/NAME, for modules that `go install` refuses.
pinned() {
  GOWORK=off go -C "$ROOT/hack/tools/$1" build "${@:2}" -ldflags '-s -w' -o "$dir/" tool
  [[ $1 != etcd ]] || mv "$dir/server" "$path"
}

mkdir -p "$LOCAL/bin"
for program in "$@"; do
  describe "$program"
  from_path || from_conda || from_upstream
  [[ -x $path ]] || die "$program is not at $path after installing it"
  [[ $(readlink "$LOCAL/bin/$program") == "$path" ]] || ln -sfn "$path" "$LOCAL/bin/$program"
done
