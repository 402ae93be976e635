# A scan with a schedule and an output of its own. To search the cluster, the chart's default scan is enough.
#
# The PVC has to be in the namespace where Stocktake is installed, because the Jobs run there.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sboms
  namespace: stocktake
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
# The scan may be in any namespace.
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata:
  name: demo
  namespace: stocktake
spec:
  target:
    namespaces: [demo]
  schedule:
    cron: "0 2 * * *"
  scanFormat: cyclonedx-json
  output:
    type: pvc
    pvc:
      claimName: sboms
