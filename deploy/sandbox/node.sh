#!/usr/bin/env bash
# Usage: node.sh STATE_DIR
#
# The first process of the sandbox's namespaces, started by sandbox.sh. It isolates them, then runs
# the control plane, the container runtime and the node.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=hack/lib.sh
source "$HERE/../../hack/lib.sh"
# shellcheck source=deploy/sandbox/host.sh
source "$HERE/host.sh"
# shellcheck source=deploy/sandbox/cgroup.sh
source "$HERE/cgroup.sh"

(($$ == 1)) || die "node.sh remounts /run and /var/lib, so it runs only inside new namespaces: use sandbox.sh"
# The state directory, under a name that needs no quoting in the files below.
STATE=/run/sandbox

start() { "$@" >"$STATE/log/$(basename "$1").log" 2>&1 & }

mounts() {
  hostname node1
  mount --make-rshared /
  mount -t tmpfs tmpfs /run
  mkdir $STATE
  mount --bind "$1" $STATE
  cd $STATE
  mkdir -p pki cni lib varlog registry volumes
  mount --bind lib /var/lib
  mount --bind varlog /var/log
  cgroup_mount

  # kubelet writes these machine-wide settings unless they already match; it gets private copies.
  local setting
  for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    [[ -e /proc/sys/${setting%=*} ]] || continue
    echo "${setting#*=}" >"/run/${setting//\//.}"
    mount --bind "/run/${setting//\//.}" "/proc/sys/${setting%=*}"
  done
}

# The host can call in. Nothing here can call out: there is no default route, and the one link
# carries only replies.
network() {
  nft -f - <<'END'
table inet sandbox {
  chain output { type filter hook output priority 0; oifname "outside" ct state new reject; }
  chain forward { type filter hook forward priority 0; oifname "outside" ct state new reject; }
}
END
  ip link set lo up
  ip link set outside addrgenmode none
  ip address add "$IP/24" dev outside
  ip link set outside up
  ip link add services type bridge
  ip link set services up
  ip route add 10.96.0.0/16 dev services src "$IP"
  sysctl -qw net.ipv4.ip_forward=1
}

certificates() (
  cd pki
  local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes) pair roots
  openssl req -x509 "${key[@]}" -keyout ca.key -out ca.crt -subj /CN=stocktake-sandbox -days 365
  for pair in server:/CN=server admin:/O=system:masters/CN=admin; do
    openssl req "${key[@]}" -keyout "${pair%%:*}.key" -subj "${pair#*:}" |
      openssl x509 -req -CA ca.crt -CAkey ca.key -days 365 -out "${pair%%:*}.crt" \
        -extfile <(echo "subjectAltName=IP:$IP,IP:10.96.0.1,DNS:kubernetes.default.svc")
  done
  openssl genrsa -out sa.key 2048
  for roots in "${SSL_CERT_FILE:-}" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /dev/null; do
    [[ -e $roots ]] && break
  done
  cat "$roots" ca.crt >bundle.crt
  kubectl config set-cluster sandbox --server "https://$IP:6443" --certificate-authority ca.crt --embed-certs
  kubectl config set-credentials admin --client-certificate admin.crt --client-key admin.key --embed-certs
  kubectl config set-context sandbox --cluster sandbox --user admin
  kubectl config use-context sandbox
)

control_plane() {
  start etcd --data-dir etcd --unsafe-no-fsync
  start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$IP" \
    --service-cluster-ip-range=10.96.0.0/16 --authorization-mode=RBAC --allow-privileged \
    --enable-admission-plugins=OwnerReferencesPermissionEnforcement --feature-gates=ImageVolume=true \
    --tls-cert-file=pki/server.crt --tls-private-key-file=pki/server.key --client-ca-file=pki/ca.crt \
    --service-account-key-file=pki/sa.key --service-account-signing-key-file=pki/sa.key \
    --service-account-issuer=https://kubernetes.default.svc --kubelet-preferred-address-types=InternalIP \
    --kubelet-client-certificate=pki/admin.crt --kubelet-client-key=pki/admin.key
  retry 90 kubectl get --raw /readyz || die "the API server did not start: see kube-apiserver.log and etcd.log"
  start kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port=0 \
    --service-account-private-key-file=pki/sa.key --root-ca-file=pki/ca.crt --use-service-account-credentials \
    --flex-volume-plugin-dir=/var/lib/kubelet/flex
  start kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port=0
}

registry() {
  cat >registry.yaml <<END
version: 0.1
log: {level: warn}
storage: {filesystem: {rootdirectory: $STATE/registry}, delete: {enabled: true}}
http: {addr: "$REGISTRY", tls: {certificate: pki/server.crt, key: pki/server.key}}
END
  start docker-registry serve registry.yaml

  local applet
  mkdir -p busybox/bin && mkdir -m 1777 busybox/tmp && cp "$(command -v busybox)" busybox/bin/
  for applet in $(busybox --list); do [[ -e busybox/bin/$applet ]] || ln -s busybox "busybox/bin/$applet"; done
  tar -C busybox -cf busybox.tar .
  # The last try prints why it fails.
  retry 30 crane catalog "$REGISTRY" || crane catalog "$REGISTRY" ||
    die "the registry did not start: $(tail -n 3 log/docker-registry.log)"
  crane append --oci-empty-base -f busybox.tar -t "$REGISTRY/busybox:1"
  crane mutate --set-platform "linux/$(go env GOHOSTARCH)" --env PATH=/bin "$REGISTRY/busybox:1"
  crane mutate --entrypoint /bin/sleep,2147483647 "$REGISTRY/busybox:1" -t "$REGISTRY/pause:1"
}

runtime() {
  mkdir -p certs.d
  cat >cni/10.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
 "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
END
  cat >containerd.toml <<END
version = 3
imports = []
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins.'io.containerd.cri.v1.images']
  pinned_images = {sandbox = "$REGISTRY/pause:1"}
  registry = {config_path = "$STATE/certs.d"}
[plugins.'io.containerd.cri.v1.runtime']
  restrict_oom_score_adj = true # root may lack CAP_SYS_RESOURCE
  disable_apparmor = true
  cni = {bin_dirs = ["$(cni_dir)"], conf_dir = "$STATE/cni"}
[plugins.'io.containerd.nri.v1.nri']
  plugin_path = "$STATE/nri" # not the machine's
  default_validator = {enable = true} # refuses a container whose pod requires a plugin that is down
END
  start containerd --config containerd.toml
}

node() {
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
cgroupRoot: /pods
failSwapOn: false
failCgroupV1: false
oomScoreAdj: 0
maxPods: 250
featureGates: {ImageVolume: true}
registryPullQPS: 0
resolvConf: ""
clusterDNS: [$IP]
clusterDomain: cluster.local
volumePluginDir: /var/lib/kubelet/flex
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
authentication: {x509: {clientCAFile: $STATE/pki/ca.crt}}
END
  start kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip "$IP"
  start kube-proxy --kubeconfig kubeconfig --proxy-mode=nftables --cluster-cidr=10.244.0.0/24 --oom-score-adj=0 \
    --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
  printf 'cluster.local {\n bind %s\n kubernetes cluster.local {\n  kubeconfig %s sandbox\n }\n}\n' "$IP" "$KUBECONFIG" >Corefile
  start coredns -conf Corefile
  start "$HERE/volumes.sh" $STATE/volumes
}

touch "$1/unshared"
retry 30 test -e "$1/subnet" || die "sandbox.sh did not connect the network"
IP=$(<"$1/subnet").1
REGISTRY=$IP:5000
export KUBECONFIG=$STATE/kubeconfig KUBECACHEDIR=$STATE/kubecache
unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY

mounts "$1"
network
certificates
export SSL_CERT_FILE=$STATE/pki/ca.crt
registry
runtime
control_plane
node
retry 60 kubectl get node/node1 serviceaccount/default storageclass/standard || die "the node did not register: see kubelet.log"
kubectl wait --for=condition=Ready node/node1 --timeout=60s
touch ready
wait
