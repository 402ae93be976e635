#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
hack/tools.sh golangci-lint shellcheck helm

say gofmt
unformatted=$(find . -name .local -prune -o -name '*.go' -exec gofmt -l {} +)
[[ -z $unformatted ]] || die "run gofmt -w on: $unformatted"

say shellcheck
find .ci hack deploy examples -type f \( -name '*.sh' -o -name run \) -exec shellcheck --external-sources {} +

say helm lint
helm lint --strict --quiet deploy/helm/stocktake examples/teamscan/chart

say go vet
VET=$(go tool -n vet) go vet -vettool="$ROOT/hack/vet.sh" work

say golangci-lint
# Each checkout has its own cache, because the cache stores absolute paths.
export GOLANGCI_LINT_CACHE=$LOCAL/lint
# shellcheck disable=SC2046 # one pattern for each module
golangci-lint run $(go list -m -f '{{.Dir}}/...' | sed "s|^$ROOT|.|")
