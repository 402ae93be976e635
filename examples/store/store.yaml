# A Garage with a bucket for SBOMs, and a scan that writes to that bucket. It needs the chart value
# store.enabled=true. Everything is in the release namespace, because Stocktake reads a scan's
# credentials Secret from there.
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
# The operator writes the credentials and the S3 endpoint to a Secret with the same name as the key.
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
