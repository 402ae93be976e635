# Lets programs outside the demo's cluster reach its NATS.
apiVersion: v1
kind: Service
metadata: {name: nats-demo}
spec:
  type: NodePort
  selector: {app.kubernetes.io/name: stocktake, app.kubernetes.io/component: nats}
  ports: [{port: 4222, nodePort: 30422}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nats-demo}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: stocktake, app.kubernetes.io/component: nats}
  ingress: [{ports: [{port: 4222}]}]
