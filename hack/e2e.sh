#!/usr/bin/env bash
# Usage: [PACKAGE=./test/bench] [VALUES=FILE] e2e.sh [GO_TEST_FLAG...]
#
# Runs the end-to-end tests, or another package, on a cluster of their own.
# KEEP=1 leaves it up for the next run.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
export SANDBOX=e2e CLUSTER=sandbox
# No test downloads the published vulnerability database.
export VULN_DB_URL=''
mkdir -p "$LOCAL"

[[ -n ${KEEP:-} ]] || trap 'deploy/demo/demo.sh down' EXIT
phase "demo" deploy/demo/demo.sh up --values "${VALUES:-test/e2e/values.yaml}" | tee "$LOCAL/demo.log"
[[ -n ${KEEP:-} ]] || grep -q '^Not found in [0-9]* images\.$' "$LOCAL/demo.log" || die "the demo gave no plain no for a package that is absent"
grep -q 'log4j-core.*Deployment/checkout' "$LOCAL/demo.log" || die "the demo did not show the workload that has Log4Shell"
hack/tools.sh garage oras chromium vault postgres
# shellcheck source=/dev/null
source "$LOCAL/env-$SANDBOX"
if [[ -n ${SCREENSHOTS:-} ]]; then
  STOCKTAKE_E2E=demo phase "the demo's overview" go test -vet=off -count=1 ./test/e2e -run TestTheDemosOverview
fi
# The tests share the example's PVC. The default scan would scan every test's images too, so it is narrowed.
kubectl apply -f examples/namespacescan.yaml >/dev/null
helm upgrade stocktake deploy/helm/stocktake --namespace stocktake --reuse-values --wait \
  --set-json 'defaultScan.namespaceSelector="kubernetes.io/metadata.name in (demo, tutorial)"' >/dev/null
kubectl wait --namespace stocktake --for=condition=Ready --timeout=5m namespacescan/demo >/dev/null
STOCKTAKE_E2E=1 phase "end-to-end tests" go test -vet=off -count=1 -parallel=4 -timeout=25m "${PACKAGE:-./test/e2e}" "$@"
