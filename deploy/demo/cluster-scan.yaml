# A search gives a plain "no" only when every namespace is covered. examples/namespacescan.yaml covers the
# namespace that this scan leaves out.
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata: {name: cluster, namespace: stocktake}
spec:
  target: {namespaceSelector: kubernetes.io/metadata.name != demo}
  schedule: {cron: "0 2 * * *"}
  rescanPolicy: IfChanged
  scanFormat: cyclonedx-json
  output: {type: pvc, pvc: {claimName: sboms}}
