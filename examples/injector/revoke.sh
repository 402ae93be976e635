#!/bin/sh
# Revokes every credential that one release of the injector has recorded. Run it after the injector and its node plugin
# have stopped. It needs VAULT_ADDR and an administrator's VAULT_TOKEN. If it fails, it is safe to run again.
set -eu
mount=${RECORD_MOUNT:-vault-injector}
auth_path=${AUTH_PATH:-kubernetes}
folder=${auth_path#auth/}/${STOCKTAKE_NAMESPACE:-stocktake}

# records FOLDER prints the path of every record below a folder. For an empty folder, vault prints {} and fails.
records() (
  if ! keys=$(vault list -format=json "$mount/metadata/$1"); then
    [ "$keys" = '{}' ]
    exit
  fi
  printf '%s\n' "$keys" | sed -n 's/^ *"\(.*\)",\{0,1\}$/\1/p' | while IFS= read -r key; do
    case $key in
      */) records "$1/${key%/}" || exit ;;
      *) printf '%s\n' "$1/$key" ;;
    esac
  done
)

# field NAME prints a field of $record. Nodes write the records, and vault would read a file for a value such as @name.
field() { printf '%s\n' "$record" | sed -n "s/^ *\"$1\": \"\([[:alnum:]_.][^\"]*\)\",\{0,1\}\$/\1/p"; }

# revoke PATH deletes the record last. It revokes the lease itself, because revoking the token does not wait for that.
revoke() {
  record=$(vault read -format=json -field=data "$mount/data/$1") || return
  lease=$(field id)
  accessor=$(field token_accessor)
  [ -z "$lease" ] || vault write sys/leases/revoke "lease_id=$lease" sync=true || return
  [ -z "$accessor" ] || vault write auth/token/revoke-accessor "accessor=$accessor" || return
  vault delete "$mount/metadata/$1"
}

# A mount that does not exist would look like an empty one.
vault read "$mount/config" >/dev/null
paths=$(records "$folder")

revoked=0
failed=0
while IFS= read -r path; do
  [ -n "$path" ] || continue
  if revoke "$path" >/dev/null </dev/null; then
    revoked=$((revoked + 1))
  else
    printf 'Could not revoke the credential of the record %s\n' "$mount/$path" >&2
    failed=$((failed + 1))
  fi
done <<END
$paths
END

echo "Revoked $revoked credentials that were recorded under $mount/$folder. $failed are left."
[ "$failed" -eq 0 ]
