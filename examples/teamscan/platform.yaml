# A platform team applies this file once. It requires the store, binder and composer add-ons and the
# GarageCluster from examples/store. Push this folder's chart to a registry first.
apiVersion: core.krateo.io/v1alpha1
kind: CompositionDefinition
metadata:
  name: team-scan
  namespace: stocktake
spec:
  chart:
    url: oci://REGISTRY/charts/team-scan
    version: 1.0.0
  statusDataTemplate:
    - forPath: scan
      type: string
      expression: ${ .managed[] | select(.kind == "NamespaceScan") | .status.conditions[0].reason }
    - forPath: coverage
      type: string
      expression: ${ .managed[] | select(.kind == "NamespaceScan") | .status.images // empty | "\(.scanned // 0)/\(.total // 0)" }
    - forPath: lastScanTime
      type: string
      expression: ${ .managed[] | select(.kind == "NamespaceScan") | .status.lastScanCompletedAt }
    - forPath: bucket
      expression: ${ .managed[] | select(.kind == "GarageBucket") | .spec.globalAlias }
  permissions:
    # The binder checks that the author of a ServiceBinding may read the Secret and patch the workload.
    # Here the author is the identity that the composer uses for the TeamScan.
    rules:
      - {apiGroups: [""], resources: [secrets], resourceNames: ["{name}-reader"], verbs: [get]}
      - {apiGroups: [apps], resources: [deployments], verbs: [patch]}
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageReferenceGrant
metadata:
  name: teams
  namespace: stocktake
spec:
  from:
    - {kind: GarageBucket, namespaceSelector: {matchLabels: {stocktake.dev/team: "true"}}}
    - {kind: GarageKey, namespaceSelector: {matchLabels: {stocktake.dev/team: "true"}}}
  to: [{kind: GarageCluster, name: garage}]
---
# Anyone with the edit role in a namespace can manage TeamScans there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: team-scan-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - {apiGroups: [composition.krateo.io], resources: [teamscans], verbs: [get, list, watch, create, update, patch, delete]}
