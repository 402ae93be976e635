# A store for the SBOMs, and a scan that uses it. It needs the chart's store.enabled=true.
# All of it is in the installation's namespace, because that is where a scan's Secret is read.
apiVersion: garage.rajsingh.info/v1beta2
kind: GarageCluster
metadata:
  name: garage
  namespace: stocktake
spec:
  storage:
    replicas: 3
    data:
      size: 10Gi
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageBucket
metadata:
  name: sboms
  namespace: stocktake
spec:
  clusterRef:
    name: garage
  deletionPolicy: Retain
---
# Its Secret has the same name, and holds the endpoint too.
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageKey
metadata:
  name: sbom-uploader
  namespace: stocktake
spec:
  clusterRef:
    name: garage
  bucketPermissions:
    - bucketRef:
        name: sboms
      read: true
      write: true
---
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata:
  name: stored
  namespace: stocktake
spec:
  target:
    namespaces: [demo]
  schedule:
    cron: "0 2 * * *"
  scanFormat: cyclonedx-json
  output:
    type: s3
    s3:
      bucket: sboms
      region: garage
      credentialsSecretName: sbom-uploader
