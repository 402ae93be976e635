# A Garage that stores its data on the local disks of Kubernetes nodes. It needs the chart value
# store.enabled=true, and a node with the label garage-pool=local-700. This example keeps only one copy
# of each object. For real data, use three nodes and a replication factor of 3.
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
