#!/usr/bin/env bash
# Usage: volumes.sh DIR
#
# The sandbox's provisioner: each PVC of the default class gets a `local` volume, kept in
# DIR/<namespace>/<claim>/<uid> until the cluster is removed. Unlike hostPath, `local` obeys fsGroup.
set -uo pipefail

kubectl apply -f - <<'END'
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: stocktake.dev/sandbox
END

provision() {
  local namespace=$2 name=$3 uid=$4 size=$5 modes=$6 path=$1/$2/$3/$4
  mkdir -p "$path"
  kubectl apply -f - <<END
apiVersion: v1
kind: PersistentVolume
metadata: {name: pvc-$uid}
spec:
  storageClassName: standard
  capacity: {storage: "$size"}
  accessModes: $modes
  claimRef: {namespace: "$namespace", name: "$name", uid: "$uid"}
  local: {path: "$path"}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]
END
}

fields='{.status.phase}/{.spec.storageClassName}/{.spec.volumeName} {.metadata.namespace} {.metadata.name} {.metadata.uid}'
fields+=' {.spec.resources.requests.storage} {.spec.accessModes}{"\n"}'
while true; do
  kubectl get persistentvolumeclaims --all-namespaces --watch --output "jsonpath=$fields" |
    while read -r state namespace name uid size modes; do
      [[ $state != Pending/standard/ ]] || provision "$1" "$namespace" "$name" "$uid" "$size" "$modes"
    done
  sleep 1
done
