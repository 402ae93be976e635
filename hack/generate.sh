#!/usr/bin/env bash
# Usage: generate.sh [DIR]
#
# Writes what is generated from pkg/ and the add-ons' types, into the checkout or, for the drift test, below DIR.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
out=${1:-$ROOT}
cd "$ROOT"

hack/tools.sh controller-gen
controller-gen crd paths=./pkg/api/... "output:crd:dir=$out/deploy/helm/stocktake/files/crds"
for addon in addons/*/api; do
  controller-gen crd "paths=./$addon/..." "output:crd:dir=$out/deploy/helm/stocktake/files/${addon%/api}"
done
for package in pkg/api/*/v* addons/*/api/*; do
  controller-gen object "paths=./$package" "output:object:dir=$out/$package"
done
go run ./hack/docs "$out"
