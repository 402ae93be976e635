# Lets programs outside the demo's cluster reach its NATS. demo.sh fills in the port.
apiVersion: v1
kind: Service
metadata: {name: nats-demo}
spec:
  type: NodePort
  selector: {app.kubernetes.io/name: stocktake, app.kubernetes.io/component: nats}
  ports: [{port: 4222, nodePort: NATS_PORT}]
