# Two ServiceBindingRequests, preceded by the objects that they refer to. Tests rely on with-injection coming last.
apiVersion: v1
kind: Secret
metadata: {name: db-login}
stringData: {password: hunter2, user: app}
---
apiVersion: postgresql.baiju.dev/v1alpha1
kind: Database
metadata:
  name: db-demo
  annotations:
    service.binding/port: path={.status.port}
    service.binding/password: path={.status.login},objectType=Secret
    service.binding/name: path={.status.login}, objectType=Secret, sourceKey=user
status: {port: 5432, login: db-login}
---
apiVersion: another.group.dev/v1alpha1
kind: KafkaUser
metadata: {name: my-user-kafka-user}
status: {binding: {name: db-login}}
---
apiVersion: sources.eventing.knative.dev/v1alpha1
kind: KafkaSource
metadata: {name: nodejs-rest-http-crud}
spec: {template: {xyz: {}}}
---
apiVersion: apps.openshift.io/v1alpha1
kind: ServiceBindingRequest
metadata: {name: binding-request}
spec:
  applicationSelector:
    resourceRef: nodejs-rest-http-crud
    group: sources.eventing.knative.dev
    version: v1alpha1
    resource: KafkaSource
    bindingSecretPath: spec.template.xyz.envFrom
  backingServiceSelectors:
    - {group: postgresql.baiju.dev, version: v1alpha1, kind: Database, resourceRef: db-demo}
    - {group: another.group.dev, version: v1alpha1, kind: KafkaUser, resourceRef: my-user-kafka-user}
---
apiVersion: apps.openshift.io/v1alpha1
kind: ServiceBindingRequest
metadata: {name: with-injection}
spec:
  applicationSelector:
    resourceRef: nodejs-rest-http-crud
    group: sources.eventing.knative.dev
    version: v1alpha1
    resource: KafkaSource
  backingServiceSelectors:
    - {group: postgresql.baiju.dev, version: v1alpha1, kind: Database, resourceRef: db-demo}
  secretInjection:
    - {type: PodSpecSlice, path: .spec.template.spec.containers, resources: [deployments.apps/v1, replicasets.core/v1]}
    - {type: PodSpecSlice, path: .spec.deploymentTemplate.spec.containers, resources: [deploymentconfigs.openshift/v1]}
    - {type: SecretPath, path: .spec.eventSourceSecret, resources: [kafkasources.sources.eventing.knative.dev/v1alpha1]}
