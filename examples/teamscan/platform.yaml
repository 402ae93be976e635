# What a platform team applies, once. It needs the chart's store, binder and composer, the
# GarageCluster of examples/store, and this folder's chart in a registry.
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
    # The binder does only what a binding's author could.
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
# Whoever may edit a namespace may have TeamScans in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: team-scan-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - {apiGroups: [composition.krateo.io], resources: [teamscans], verbs: [get, list, watch, create, update, patch, delete]}
