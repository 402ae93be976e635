# Binds the scan from examples/store to the Deployment "subscriber". It requires the chart value binder.enabled=true,
# and `consumerSecretName: sbom-reader` in that scan's output.
# docs/add-ons/binder/README.md has the commands that patch the scan and create the Deployment.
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
apiVersion: servicebinding.io/v1
kind: ServiceBinding
metadata:
  name: sboms
  namespace: stocktake
spec:
  service:
    apiVersion: kusari.dev/v1alpha1
    kind: NamespaceScan
    name: stored
  workload:
    apiVersion: apps/v1
    kind: Deployment
    name: subscriber
