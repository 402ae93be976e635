#!/usr/bin/env bash
# Usage: [RACE=no] rig.sh PACKAGE... [GO_TEST_FLAG...]
#
# Builds the services, and runs tests that start them against a real API server and NATS.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
hack/tools.sh kube-apiserver etcd kubectl helm

# With the Makefile's flags and directory, a program that `make build` has linked is not linked again.
programs=(./cmd/natsinit ./cmd/kubectl-sbom ./cmd/transfer ./services/matcher ./addons/...)
if [[ ${RACE:-} == no ]]; then
  bin=$LOCAL/test/plain
  programs+=(./services/...)
else
  bin=$LOCAL/test/race
  race=()
  choose_race
  # shellcheck disable=SC2046 # one argument for each package
  "${race[@]}" go build -ldflags -w -o "$bin/" $(go list ./services/... | grep -Ev "$WITHOUT_RACE")
fi
go build -ldflags '-s -w' -o bin/ "${programs[@]}" ./services/catalog
go build -ldflags '-s -w' -o "$bin/" ./test/cmd/run
for program in $(go list -f '{{if eq .Name "main"}}{{.ImportPath}}{{end}}' "${programs[@]}"); do
  ln -sfn "$ROOT/bin/${program##*/}" "$bin/${program##*/}"
done
# For a test whose input is too large for the race detector.
ln -sfn "$ROOT/bin/catalog" "$bin/catalog-without-race"

STOCKTAKE_TEST_SERVICES=$bin go test -vet=off -count=1 -timeout=20m "$@"
