# Minimal CRDs for the custom kinds that the tests use, and the ClusterRole that lets the binder use them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kafkasources.sources.eventing.knative.dev}
spec:
  group: sources.eventing.knative.dev
  scope: Namespaced
  names: {kind: KafkaSource, plural: kafkasources}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.postgresql.baiju.dev}
spec:
  group: postgresql.baiju.dev
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kafkausers.another.group.dev}
spec:
  group: another.group.dev
  scope: Namespaced
  names: {kind: KafkaUser, plural: kafkausers}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: deploymentconfigs.apps.openshift.io}
spec:
  group: apps.openshift.io
  scope: Namespaced
  names: {kind: DeploymentConfig, plural: deploymentconfigs}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stricts.another.group.dev}
spec:
  group: another.group.dev
  scope: Namespaced
  names: {kind: Strict, plural: stricts}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {secret: {type: string}}}}}}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: example-kinds, labels: {servicebinding.io/controller: "true"}}
rules: [{apiGroups: [sources.eventing.knative.dev, postgresql.baiju.dev, another.group.dev], resources: ["*"], verbs: [get, list, watch, update]}]
