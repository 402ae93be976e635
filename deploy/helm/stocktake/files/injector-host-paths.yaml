# The host paths that give access to other pods' credentials. The injector's admission policy also guards their
# parents and their contents. A path under /run is guarded under /var/run too.
guarded:
  # NRI, and the node plugin's cache.
  - /run/nri
  - /opt/nri
  - /etc/nri
  - /run/vault-db-injector
  # containerd. Its socket, its database and each container's bundle hold the container's environment, and its
  # configuration can load an NRI plugin.
  - /run/containerd
  - /var/lib/containerd
  - /etc/containerd
  # CRI-O.
  - /run/crio
  - /run/containers
  - /var/lib/crio
  - /var/lib/containers
  - /etc/crio
  - /etc/containers
  # The state of OCI runtimes, and other sockets that control containers.
  - /run/runc
  - /run/crun
  - /run/docker
  - /run/docker.sock
  - /run/dockershim.sock
  - /run/cri-dockerd.sock
  # k3s and RKE2, k0s, and MicroK8s.
  - /run/k3s
  - /var/lib/rancher
  - /etc/rancher
  - /run/k0s
  - /var/lib/k0s
  - /etc/k0s
  - /var/snap/microk8s
  # The kubelet. Its pods' volumes hold the node plugin's ServiceAccount token, and its own credentials can request one.
  - /var/lib/kubelet
  - /etc/kubernetes
  # The environment and the root directory of every process.
  - /proc

# Directories inside those that device plugins, CSI drivers and volume provisioners use.
allowed:
  - /var/lib/kubelet/device-plugins
  - /var/lib/kubelet/plugins
  - /var/lib/kubelet/plugins_registry
  - /var/lib/kubelet/pod-resources
  - /var/lib/rancher/k3s/storage
