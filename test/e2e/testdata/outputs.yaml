# One NamespaceScan for each type of output. The test fills in IMAGE, ENDPOINT and REGISTRY.
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata: {name: scan-prod}
spec:
  target: {namespaces: [prod]}
  schedule: {cron: "0 */6 * * *"}
  mikebomImage: IMAGE
  scanFormat: cyclonedx-json
  output:
    type: pvc
    pvc: {claimName: sbom-scratch, pathPrefix: team-a}
---
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata: {name: scan-prod}
spec:
  target: {namespaces: [prod]}
  schedule: {cron: "0 */6 * * *"}
  mikebomImage: IMAGE
  scanFormat: cyclonedx-json
  output:
    type: s3
    s3: {bucket: sboms-prod, region: us-west-2, credentialsSecretName: aws-creds, pathPrefix: team-a, endpoint: ENDPOINT}
---
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata: {name: scan-prod}
spec:
  target: {namespaces: [prod]}
  schedule: {cron: "0 */6 * * *"}
  mikebomImage: IMAGE
  scanFormat: cyclonedx-json
  output:
    type: oci
    oci: {registry: REGISTRY, repository: kusari-oss/sboms, credentialsSecretName: registry-creds}
