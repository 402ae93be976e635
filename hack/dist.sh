#!/usr/bin/env bash
# Usage: dist.sh VERSION OS/ARCH...
#
# Writes to dist/ an archive of the plugin and the scanner for each platform, the chart, and their checksums.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
hack/tools.sh helm
version=$1
[[ $version =~ ^v?[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$ ]] || die "TAG is '$version': a chart needs a version such as v1.2.3"

rm -rf dist
mkdir dist
for platform in "${@:2}"; do
  say "building for $platform"
  dir=dist/${platform/\//-}
  GOOS=${platform%/*} GOARCH=${platform#*/} go build -ldflags "-s -w -X github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo.release=$version" \
    -o "$dir/" ./cmd/kubectl-sbom ./cmd/scanner
  ln -s kubectl-sbom "$dir/kubectl_complete-sbom"
  tar -C "$dir" -czf "dist/stocktake-$version-${platform/\//-}.tar.gz" kubectl-sbom kubectl_complete-sbom scanner
  rm -r "$dir"
done
quietly helm package deploy/helm/stocktake --version "${version#v}" --app-version "$version" --destination dist
cd dist
sums=$(openssl dgst -sha256 -r -- *)
echo "$sums" >SHA256SUMS
ls
