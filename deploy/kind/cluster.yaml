kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    # The demo's NATS. Port 0 lets kind choose a free one.
    extraPortMappings:
      - {containerPort: 30422, hostPort: 0, listenAddress: 127.0.0.1}
