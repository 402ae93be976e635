#!/bin/sh
# Wraps Go's vet, $VET, for `go vet -vettool`, and skips the dependencies. Analysing them takes minutes,
# and only tells vet which of their functions are like Printf.
case $* in
  -V=full) echo "vet.sh version devel buildID=$(cat "$0" "$VET" | cksum | tr ' ' -)" && exit ;;
  *.cfg)
    for config; do :; done
    ! grep -q '"VetxOnly": true' "$config" || exit 0
    ;;
esac
exec "$VET" "$@"
