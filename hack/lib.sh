# shellcheck shell=bash
# Paths, build settings and messages that every script shares. Source it; do not run it.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
LOCAL=$ROOT/.local
# shellcheck disable=SC2034 # downloads and builds that checkouts share
CACHE=${STOCKTAKE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/stocktake}
# shellcheck disable=SC2034 # as in deploy/demo/nats.yaml
NATS_NODE_PORT=30422
export PATH=$LOCAL/bin:$PATH:/usr/sbin:/sbin

# One configuration for tools, tests, lint and images, so that they share the build cache. Debug
# information would take a sixth of the compiler's time, and the binaries are stripped of it.
# The tag leaves out a gRPC transport for Google's storage, which Syft imports and never uses here.
export CGO_ENABLED=0
[[ ${GOFLAGS:-} == *-dwarf=false* ]] || export GOFLAGS="${GOFLAGS:-} -trimpath -tags=disable_grpc_modules -gcflags=all=-dwarf=false"

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

# quietly COMMAND...: shows COMMAND's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "$1 failed: $output"
}

# retry SECONDS COMMAND...: runs COMMAND quietly until it succeeds or the time is up.
retry() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

minutes() { printf '%d:%02d' $(($1 / 60)) $(($1 % 60)); }

# phase NAME COMMAND...: runs COMMAND and prints how long it took. Under .ci/run, it also adds a row
# to the table of times in $PHASE_TIMES.
phase() {
  local start status=0 result=''
  start=$(date +%s)
  say "$1"
  "${@:2}" || status=$?
  ((status == 0)) || result=' (FAILED)'
  local took=$(($(date +%s) - start))
  say "$1 took $(minutes $took)$result"
  if [[ -n ${PHASE_TIMES:-} ]]; then
    printf '%6s %6s  %s\n' "$(minutes $((start - PHASE_EPOCH)))" "$(minutes $took)" "$1$result" >>"$PHASE_TIMES"
  fi
  return $status
}

# WITHOUT_RACE matches the packages of the matcher. With the race detector, Syft and Grype would be compiled twice.
# shellcheck disable=SC2034
WITHOUT_RACE='/services/matcher(/|$)'

# choose_race sets the array race to the command prefix that enables the race detector.
# shellcheck disable=SC2034 # the caller reads it
choose_race() {
  # Generated code, cloud SDKs and embedded servers are most of the build. They compile twice as fast
  # without the detector's instrumentation, and their races are not ours to find.
  local flags="$GOFLAGS -race" pattern
  for pattern in k8s.io/api k8s.io/client-go modernc.org google.golang.org cloud.google.com github.com/aws github.com/Azure \
    github.com/google/gnostic-models github.com/nats-io/nats-server; do
    flags+=" '-gcflags=$pattern/...=-dwarf=false -race=false -l'"
  done
  race=(env CGO_ENABLED=1 "GOFLAGS=$flags")
  if ! have "$(go env CC)"; then
    [[ ${CI:-} != true ]] || die "the race detector needs a C compiler"
    say "there is no C compiler, so the race detector is off"
    race=(env)
  fi
}
