# A Garage on the Kubernetes nodes' own disks. It needs the chart's store.enabled=true, and a node
# with the label garage-pool=local-700. One copy is only for trying it: use three nodes, and factor 3.
apiVersion: v1
kind: Namespace
metadata:
  name: storage
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: garage.rajsingh.info/v1beta2
kind: GarageCluster
metadata:
  name: garage
  namespace: storage
spec:
  replication:
    factor: 1
  storage:
    replicas: 0
    nodeLocalPools:
      - name: local-700
        selector:
          matchLabels:
            garage-pool: local-700
        capacity: 1Gi
        metadata:
          hostPath: /var/lib/garage-pool/metadata
          hostPathType: DirectoryOrCreate
        data:
          hostPath: /var/lib/garage-pool/data
          hostPathType: DirectoryOrCreate
