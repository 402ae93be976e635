#!/usr/bin/env bash
# Usage: [RACE=no] rig.sh PACKAGE... [GO_TEST_FLAG...]
#
# Builds the services, and runs tests that start them against a real API server and NATS.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
hack/tools.sh kube-apiserver etcd kubectl helm

race=(env) bin=$LOCAL/test/plain
if [[ ${RACE:-} != no ]]; then
  choose_race
  bin=$LOCAL/test/race
fi
"${race[@]}" go build -ldflags -w -o "$bin/" ./services/...
go build -ldflags -w -o "$bin/" ./cmd/natsinit ./cmd/kubectl-sbom ./addons/... ./test/cmd/run
STOCKTAKE_TEST_SERVICES=$bin go test -vet=off -count=1 -timeout=20m "$@"
