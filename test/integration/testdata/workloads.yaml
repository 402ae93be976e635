apiVersion: apps/v1
kind: Deployment
metadata: {name: deployment}
spec:
  selector: {matchLabels: {app: deployment}}
  template: {metadata: {labels: {app: deployment}}, spec: {initContainers: [{name: i, image: "reg.test/init:1"}], containers: [{name: c, image: "reg.test/deployment:1"}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: statefulset}
spec:
  selector: {matchLabels: {app: statefulset}}
  template: {metadata: {labels: {app: statefulset}}, spec: {containers: [{name: c, image: "reg.test/statefulset:1"}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: daemonset}
spec:
  selector: {matchLabels: {app: daemonset}}
  template: {metadata: {labels: {app: daemonset}}, spec: {containers: [{name: c, image: "reg.test/daemonset:1"}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: replicaset}
spec:
  selector: {matchLabels: {app: replicaset}}
  template: {metadata: {labels: {app: replicaset}}, spec: {containers: [{name: c, image: "reg.test/replicaset:1"}]}}
---
# An old revision of the Deployment, which must not be scanned.
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: old
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: deployment, uid: a, controller: true}]
spec:
  replicas: 0
  selector: {matchLabels: {app: old}}
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: c, image: "reg.test/old:1"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job}
spec:
  template: {metadata: {labels: {app: job}}, spec: {restartPolicy: Never, containers: [{name: c, image: "reg.test/job:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: cronjob}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template: {metadata: {labels: {app: cronjob}}, spec: {restartPolicy: Never, containers: [{name: c, image: "reg.test/cronjob:1"}]}}
---
apiVersion: example.test/v1
kind: Pipeline
metadata: {name: build}
spec:
  stages:
    - template: {metadata: {labels: {app: pipeline}}, spec: {imagePullSecrets: [{name: registry}], nodeSelector: {kubernetes.io/arch: arm64}, containers: [{name: c, image: "reg.test/pipeline:1"}]}}
