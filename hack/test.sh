#!/usr/bin/env bash
# The unit and integration tests. The bus, and the services but for the matcher, run under the race detector.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
hack/tools.sh kube-apiserver etcd kubectl helm controller-gen
hack/tools.sh garage || say "without Garage, the S3 tests are skipped"
hack/tools.sh vault postgres || say "without Vault and PostgreSQL, the injector is not tested"
hack/tools.sh grype || say "without grype, findings are not compared with it"
hack/tools.sh chromium axe-core || say "without Chromium and axe-core, the web page is not tested in a browser"
hack/tools.sh promtool || say "without promtool, the alerts are not tested"

race=()
choose_race
concurrent='/internal/bus(/|$)|/services/'
suites='/test/(integration|store|binder|injector|composer|chaos|e2e|story|bench)$'

# `make lint` runs vet. Here it would analyse every dependency again.
# shellcheck disable=SC2046 # one argument for each package
phase "unit tests" go test -vet=off -count=1 $(go list work | grep -Ev "$concurrent|$suites") ./services/matcher/...
# shellcheck disable=SC2046
phase "unit tests with the race detector" "${race[@]}" go test -vet=off -count=1 $(go list work | grep -E "$concurrent" | grep -Ev "$WITHOUT_RACE")

# CI names a file that appears once its end-to-end tests have finished.
[[ -z ${INTEGRATION_AFTER:-} ]] || retry 3600 test -e "$INTEGRATION_AFTER" || die "$INTEGRATION_AFTER did not appear"

# The first suite is the longest and mostly waits, so the others run beside it.
packages=(./test/integration)
(($#)) || packages+=(./test/store ./test/binder ./test/injector ./test/composer ./test/chaos)
phase "integration tests" hack/rig.sh "${packages[@]}" -parallel=8 "$@"
