# A scan that uploads to the Garage cluster from examples/store. Its upload key exists only in Vault, at secret/sboms.
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageKey
metadata:
  name: sbom-reader
  namespace: stocktake
spec:
  clusterRef:
    name: garage
  bucketPermissions:
    - bucketRef:
        name: sboms
      read: true
---
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata:
  name: vaulted
  namespace: stocktake
spec:
  target:
    namespaces: [demo]
  schedule:
    cron: "0 2 * * *"
  scanFormat: spdx-2.3-json
  output:
    type: s3
    s3:
      bucket: sboms
      region: garage
      pathPrefix: vault
      endpoint: http://garage.stocktake.svc:3900
    vault:
      role: app-sboms
      path: secret/data/sboms
    consumerSecretName: sbom-reader
