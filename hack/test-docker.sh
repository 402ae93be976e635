#!/usr/bin/env bash
# Runs the test of `make run-*` with NATS started by testcontainers-go. The Docker engine is Debian's,
# unpacked without being installed, and runs inside a sandbox that is removed afterwards.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
export SANDBOX=docker
ENGINE=$CACHE/docker

if [[ ${1:-} == inside ]]; then
  export PATH=$ENGINE/usr/sbin:$ENGINE/usr/bin:$PATH DOCKER_HOST=unix:///run/docker.sock
  dockerd --oom-score-adjust=0 --containerd /run/containerd/containerd.sock >/var/log/dockerd.log 2>&1 &
  retry 60 docker info || die "Docker did not start: $(tail -n 5 /var/log/dockerd.log)"
  say "Docker $(docker version --format '{{.Server.Version}}')"
  STOCKTAKE_RUN_NATS=docker STOCKTAKE_TEST_SERVICES=$LOCAL/test/docker go test -vet=off -count=1 -v ./test/integration -run TestLocalRuns
  [[ -z $(docker ps --all --quiet) ]] || die "a container was left behind"
  exit
fi

deploy/sandbox/sandbox.sh tools
if [[ ! -x $ENGINE/usr/sbin/dockerd ]]; then
  mkdir -p "$ENGINE"
  (cd "$ENGINE" && apt-get update -qq && apt-get download -qq docker.io && dpkg-deb --extract docker.io_*.deb .)
fi
go list -deps -test ./test/integration >/dev/null # fetches the modules, which the sandbox cannot
go build -o "$LOCAL/test/docker/" ./services/... ./cmd/natsinit ./test/cmd/run
trap 'deploy/sandbox/sandbox.sh down' EXIT
deploy/sandbox/sandbox.sh up
deploy/sandbox/sandbox.sh in hack/test-docker.sh inside
