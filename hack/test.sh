#!/usr/bin/env bash
# The unit and integration tests. The bus and the services run under the race detector.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
hack/tools.sh kube-apiserver etcd kubectl helm controller-gen
hack/tools.sh garage || say "without Garage, the S3 tests are skipped"

# Kubernetes' generated code is half of the build, and compiles twice as fast without the detector's checks.
unchecked='-dwarf=false -race=false -l'
race=(env CGO_ENABLED=1 "GOFLAGS=$GOFLAGS -race '-gcflags=k8s.io/api/...=$unchecked' '-gcflags=k8s.io/client-go/...=$unchecked'")
if ! have "$(go env CC)"; then
  [[ ${CI:-} != true ]] || die "the race detector needs a C compiler"
  say "there is no C compiler, so the race detector is off"
  race=(env)
fi
concurrent='/internal/bus$|/services/'

say "unit tests"
# `make lint` runs vet. Here it would analyse every dependency again.
go list work | grep -Ev "$concurrent|/test/(integration|e2e|bench)$" | xargs go test -vet=off -count=1
go list work | grep -E "$concurrent" | xargs "${race[@]}" go test -vet=off -count=1

say "integration tests"
"${race[@]}" go build -o "$LOCAL/test/bin/" ./services/...
go build -o "$LOCAL/test/bin/" ./test/cmd/run
STOCKTAKE_TEST_SERVICES=$LOCAL/test/bin go test -vet=off -count=1 -parallel=8 -timeout=15m ./test/integration "$@"
