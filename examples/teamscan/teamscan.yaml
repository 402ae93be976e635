apiVersion: composition.krateo.io/v1-0-0
kind: TeamScan
metadata:
  name: sboms
  namespace: demo
spec:
  schedule: "0 3 * * *"
  format: cyclonedx-json
  quota: 1Gi
  excludeImages: ["registry.k8s.io/*"]
