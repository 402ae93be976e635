# demo.sh fills in the registry.
apiVersion: v1
kind: Namespace
metadata: {name: demo}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: demo}
spec:
  replicas: 2
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
        - {name: prepare, image: "REGISTRY/busybox:1", command: ["true"]}
      containers:
        - {name: worker, image: "REGISTRY/samples/debian:1", command: [sleep, infinity]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue, namespace: demo}
spec:
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec:
      containers:
        - {name: queue, image: "REGISTRY/samples/nats:1"}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
# Its image has the metadata of log4j-core 2.14.1, and none of its code. The label names its owner.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop, labels: {team: payments}}
spec:
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: checkout, image: "REGISTRY/samples/log4j:1"}
