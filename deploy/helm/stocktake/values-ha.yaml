# Survives the loss of one node: helm install ... --values values-ha.yaml
nats: {replicas: 3}
watcher: {replicas: 2}
scheduler: {replicas: 2}
dispatcher: {replicas: 2}
aggregator: {replicas: 2}
