# shellcheck shell=bash
# The demo's vulnerable image, its vulnerability database, and the questions that it asks of them.

push_log4j_image() {
  local image=$REGISTRY/samples/log4j:1 layer=$ENV_FILE.layer.tar
  ! crane digest "$image" >/dev/null 2>&1 || return 0
  go run ./hack/samplejar >"$layer"
  quietly crane mutate "$REGISTRY/busybox:1" --append "$layer" --user 65532 --entrypoint /bin/sleep,2147483647 --tag "$image"
  rm "$layer"
}

# database_has PATTERN matches the database's status as JSON. Exit code 3 only means that there is no current database.
database_has() { { kubectl sbom db status --output json || (($? == 3)); } | grep -E "$1" >/dev/null; }

ensure_database() {
  say "waiting for the vulnerability database"
  retry 900 database_has '"built":|"problem": "(updating from|no database URL)' ||
    give_up "the matcher has neither loaded a database nor failed to: see kubectl sbom db status"
  # An earlier run's sample is built again, so that it does not go stale.
  if database_has '"built":' && ! database_has '"sample": true'; then return; fi

  if [[ ${VULN_DB_URL-default} ]]; then
    say "the published database cannot be reached"
    kubectl sbom db status | sed -n 's/^Problem: */    /p' || true
  else
    say "VULN_DB_URL is empty, so the published database is not tried"
  fi
  say "building a sample database, which can find only Log4Shell"
  local site=$ENV_FILE.sample archive
  go build -ldflags '-s -w' -o "$LOCAL/bin/" ./hack/sampledb
  archive=$(sampledb "$site")
  quietly kubectl sbom db import "$archive"
  rm -r "$site"
}

# finds_in_matched_image COMMAND... does not settle for a finding that is left from an earlier database.
finds_in_matched_image() { "$@" --output json | grep '"searched": 1' >/dev/null; }

show_vulnerabilities() {
  ensure_database
  local command=(kubectl sbom affected CVE-2021-44228 --namespace shop)
  retry 180 finds_in_matched_image "${command[@]}" || give_up "the matcher did not find Log4Shell"
  printf '\n$ %s\n' "${command[*]}"
  "${command[@]}" 2>&1
  printf '\n$ kubectl sbom fixes --namespace shop\n'
  kubectl sbom fixes --namespace shop 2>&1
}
