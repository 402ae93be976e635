# shellcheck shell=bash
# The node gets a cgroup of its own below the caller's. The caller's limits then bind its pods,
# and removing that one cgroup removes all that kubelet made.

CGROUP_V1=(cpu cpuacct cpuset memory devices freezer blkio pids hugetlb systemd)
CGROUP_V2=(cpu cpuset memory pids)

cgroup_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# cgroup_own [CONTROLLER] prints the directory of this process's cgroup.
cgroup_own() {
  local path
  path=$(sed -nE "s/^[0-9]+:([^:]*[,=])?${1:-}(,[^:]*)?://p" /proc/self/cgroup | sed -n 1p)
  [[ -n $path ]] || return 1
  # A container without a cgroup namespace sees the host's path, with its own cgroup mounted as the root.
  [[ -d /sys/fs/cgroup/${1:-}$path ]] || path=/
  realpath "/sys/fs/cgroup/${1:-}$path"
}

# cgroup_scope prints a command prefix. Under systemd, only a delegated scope may be subdivided.
cgroup_scope() {
  cgroup_v2 && [[ -d /run/systemd/system ]] || return 0
  local slice
  slice=$(cgroup_own | sed 's|/user@.*||' | grep -oE '[^/]+\.slice' | tail -n 1) || true
  echo systemd-run --quiet --scope --collect --property=Delegate=yes "--slice=${slice:-system.slice}"
}

cgroup_check() {
  if ! cgroup_v2; then
    [[ -w $(cgroup_own memory) ]] || die "the memory cgroup is missing or read-only, so pods cannot be started"
  elif [[ -z $(cgroup_scope) ]]; then
    local own controller
    own=$(cgroup_own)
    [[ -w $own ]] || die "$own is read-only, so pods cannot be started"
    for controller in "${CGROUP_V2[@]}"; do
      grep -qw "$controller" "$own/cgroup.controllers" || die "kubelet needs the $controller controller, which $own lacks"
    done
  fi
}

# cgroup_divide DIR LEAF lets DIR's children use its controllers. Cgroup v2 allows that only once
# DIR holds no process, so they move to its child LEAF, under the same limits.
cgroup_divide() {
  local pid controllers
  controllers=$(sed 's/[^ ]\+/+&/g' "$1/cgroup.controllers")
  if [[ -e $1/cgroup.type ]]; then # the machine's root cgroup has no type, and is exempt
    mkdir -p "$1/$2"
    while read -r pid; do echo "$pid" >"$1/$2/cgroup.procs" 2>/dev/null || true; done <<<"$(<"$1/cgroup.procs")"
  fi
  echo "$controllers" >"$1/cgroup.subtree_control"
}

# cgroup_enter NAME moves this shell into a new cgroup, which $STATE/cgroups records.
cgroup_enter() {
  local own controller file
  if cgroup_v2; then
    own=$(cgroup_own)
    own=${own%/stocktake-caller}
    retry 5 cgroup_divide "$own" stocktake-caller || die "could not enable the controllers of $own"
    cgroup_join "$own/$1"
    return
  fi
  for controller in "${CGROUP_V1[@]}"; do
    own=$(cgroup_own "$controller") || continue
    [[ $own != */"$1" ]] || continue # mounted together with an earlier one, as cpu and cpuacct often are
    if [[ $controller == cpuset ]]; then
      mkdir "$own/$1"
      for file in cpuset.cpus cpuset.mems; do cat "$own/$file" >"$own/$1/$file"; done
    fi
    cgroup_join "$own/$1"
  done
}

cgroup_join() {
  mkdir -p "$1"
  echo "$1" >>"$STATE/cgroups"
  echo $$ >"$1/cgroup.procs"
}

# cgroup_mount runs in the node's namespaces, and makes the node's cgroup the root of what it sees.
cgroup_mount() {
  if cgroup_v2; then
    umount --recursive /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    # The process that holds the namespaces is outside this PID namespace: cgroup_release moves it.
    retry 10 cgroup_divide /sys/fs/cgroup node || die "could not enable the node's cgroup controllers"
    mkdir /sys/fs/cgroup/pods
    return
  fi
  local group name file
  umount --recursive /sys/fs/cgroup
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ group _; do
    name=${group#name=}
    [[ -n $name && " ${CGROUP_V1[*]} " == *" ${name%%,*} "* ]] || continue
    mkdir "/sys/fs/cgroup/$name"
    mount -t cgroup -o "${group/#name=/none,name=}" cgroup "/sys/fs/cgroup/$name"
    mkdir "/sys/fs/cgroup/$name/pods"
    if [[ $name == *,* ]]; then for file in ${name//,/ }; do ln -s "$name" "/sys/fs/cgroup/$file"; done; fi
  done </proc/self/cgroup
  for file in cpuset.cpus cpuset.mems; do cat "/sys/fs/cgroup/cpuset/$file" >"/sys/fs/cgroup/cpuset/pods/$file"; done
}

# cgroup_release PID moves PID, which holds the node's namespaces, out of the node's root cgroup.
cgroup_release() {
  cgroup_v2 || return 0
  mkdir -p "$(<"$STATE/cgroups")/node"
  echo "$1" >"$(<"$STATE/cgroups")/node/cgroup.procs"
}

cgroup_remove() {
  [[ -f $STATE/cgroups ]] || return 0
  local dir
  while read -r dir; do
    retry 30 cgroup_remove_tree "$dir" || die "the cgroup $dir is still in use"
  done <"$STATE/cgroups"
  rm "$STATE/cgroups"
}

cgroup_remove_tree() { [[ ! -d $1 ]] || find "$1" -depth -type d -delete; }
