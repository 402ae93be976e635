#!/bin/sh
# Go's own vet, $VET, for `go vet -vettool`. It passes over the packages that are only imported, whose
# analysis takes minutes and gives no more than which of their functions are like Printf.
case $* in
  -V=full) echo "vet.sh version devel buildID=$(cat "$0" "$VET" | cksum | tr ' ' -)" && exit ;;
  *.cfg)
    for config; do :; done
    ! grep -q '"VetxOnly": true' "$config" || exit 0
    ;;
esac
exec "$VET" "$@"
