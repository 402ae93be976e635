# shellcheck shell=bash
# What the sandbox needs from the machine that runs it: privileges, packages and a link.

# PROGRAM:DEBIAN_PACKAGE, for what is taken from the distribution.
PACKAGES=(ip:iproute2 nft:nftables iptables:iptables conntrack:conntrack pgrep:procps openssl:openssl curl:curl
  docker-registry:docker-registry busybox:busybox-static bridge-plugin:containernetworking-plugins
  mmdebstrap:mmdebstrap)

cni_dir() {
  local dir
  for dir in /usr/lib/cni /usr/libexec/cni /opt/cni/bin; do
    [[ -x $dir/bridge ]] && echo "$dir" && return
  done
  return 1
}

missing_packages() {
  local entry
  for entry in "${PACKAGES[@]}"; do
    case ${entry%:*} in
      bridge-plugin) cni_dir >/dev/null ;;
      # It becomes the pause image, which has no libraries.
      busybox) have busybox && ! ldd "$(command -v busybox)" >/dev/null 2>&1 ;;
      *) have "${entry%:*}" ;;
    esac || echo "${entry#*:}"
  done
}

check() {
  [[ $(uname -s) == Linux ]] || die "the sandbox runs on Linux only, and this is $(uname -s)"
  ((EUID == 0)) || die "the sandbox runs a kubelet, which needs root: run this as root, or with 'sudo env \"PATH=\$PATH\"' before it"
  have go || die "Go is not on PATH: install the version that go.mod names, or a later one"
  have unshare || die "unshare is not on PATH: install util-linux"
  unshare --cgroup --mount --net --pid --fork --mount-proc true 2>/dev/null ||
    die "root may not create namespaces here: it needs CAP_SYS_ADMIN and CAP_NET_ADMIN (in a container, --privileged)"
  case $ROOT in
    /var/lib/* | /var/log/* | /run/*) die "the node covers /var/lib, /var/log and /run with its own: move the checkout from $ROOT" ;;
  esac
  cgroup_check
  local missing
  missing=$(missing_packages | xargs)
  [[ -z $missing ]] || have apt-get || die "install the programs that Debian packages as: $missing"
}

install_packages() {
  local missing
  mapfile -t missing < <(missing_packages)
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  # Debian starts the registry that it installs; the sandbox runs its own.
  if [[ ${missing[*]} == *docker-registry* && -d /run/systemd/system ]]; then
    systemctl disable --now docker-registry
  fi
}

# connect PID joins the host to PID's network namespace with a veth pair on a free /24, and prints
# its first three octets. The link's name is the lock: two clusters cannot both create it.
connect() {
  local slot subnet link
  for slot in $(seq 0 63); do
    subnet=10.200.$slot link=stocktake$slot
    [[ -z $(ip -4 route show table all root "$subnet.0/24") ]] || continue
    ip link add "$link" type veth peer name outside netns "$1" 2>/dev/null || continue
    echo 0 >"/proc/sys/net/ipv4/conf/$link/forwarding"
    ip link set "$link" addrgenmode none
    ip address add "$subnet.2/24" dev "$link"
    ip link set "$link" up
    echo "$subnet"
    return
  done
  echo "no subnet from 10.200.0.0/24 to 10.200.63.0/24 is free, or veth links cannot be made" >&2
  return 1
}
