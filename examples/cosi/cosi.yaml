# A bucket and its credentials, requested through COSI. It needs the chart values store.enabled=true and
# store.cosi.enabled=true, COSI's CRDs and controller, and the GarageCluster from examples/store.
#
# An administrator creates the two classes.
apiVersion: objectstorage.k8s.io/v1alpha2
kind: BucketClass
metadata:
  name: garage
spec:
  driverName: garage.rajsingh.info
  deletionPolicy: Delete
  parameters:
    clusterRef: garage
    clusterNamespace: stocktake
    maxSize: 5Gi
---
apiVersion: objectstorage.k8s.io/v1alpha2
kind: BucketAccessClass
metadata:
  name: garage
spec:
  driverName: garage.rajsingh.info
  authenticationType: Key
  parameters:
    clusterRef: garage
    clusterNamespace: stocktake
---
# A team creates the claim and the access in its own namespace.
apiVersion: objectstorage.k8s.io/v1alpha2
kind: BucketClaim
metadata:
  name: reports
  namespace: default
spec:
  bucketClassName: garage
  protocols: [S3]
---
apiVersion: objectstorage.k8s.io/v1alpha2
kind: BucketAccess
metadata:
  name: reports
  namespace: default
spec:
  bucketAccessClassName: garage
  protocol: S3
  bucketClaims:
    - bucketClaimName: reports
      accessMode: ReadWrite
      accessSecretName: reports-s3
