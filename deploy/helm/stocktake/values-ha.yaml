# Survives the loss of one node: helm install ... --values values-ha.yaml
# Add nats.persistence.enabled=true to keep the public events when all three NATS pods go at once.
nats: {replicas: 3}
watcher: {replicas: 2}
scheduler: {replicas: 2}
dispatcher: {replicas: 2}
aggregator: {replicas: 2}
