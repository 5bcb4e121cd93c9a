# shellcheck shell=bash
# Nodes: containerd, kubelet and kube-proxy in namespaces of their own, set up from the files in node/.

start_nodes() {
  local i
  start_in_hub scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
  make_image
  for i in $(seq "$1"); do boot "node$i"; done
  start routes "$SELF" _routes "$1"
  # A node is not Ready until something gives it a range.
  [[ "$LAB_CONTROLLER_MANAGER " =~ --allocate-node-cidrs(=true)?\  ]] || return 0
  for i in $(seq "$1"); do
    await "node$i" in_hub kubectl wait --for=condition=Ready "node/node$i" --timeout=10s
  done
}

address_of() {
  echo "$NET.$((10 + ${1#node}))"
}

# on NODE CMD...
on() {
  local init
  init=$(pid "$1") || die "no node $1"
  nsenter -t "$init" -n -m -u -i -p env PATH="/usr/local/sbin:$PATH" "${@:2}"
}

# lab.local/busybox:1, which is both the pause image and the only workload.
make_image() {
  local root=$LAB_DIR/images/busybox/root applet
  mkdir -p "$root/"{bin,tmp}
  cp "$(command -v busybox)" "$root/bin/"
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "$root/bin/$applet"; done
  pack_image busybox /bin lab.local/busybox:1
}

# add_image PROGRAM TAG: the program as the entrypoint, its libraries, and nothing else.
add_image() {
  local name=${1##*/} file record
  local root=$LAB_DIR/images/$name/root
  install -D "$1" "$root/bin/$name"
  for file in $(ldd "$1" | grep -o '/[^ ]*'); do install -D "$file" "$root$file"; done
  entrypoint=$name pack_image "$name" /bin "$2"
  for record in "$LAB_DIR"/pid/node[1-9]; do
    on "${record##*/}" ctr -n k8s.io images import "$LAB_DIR/images/$name.tar"
  done
}

# pack_image NAME PATH TAG...: makes images/NAME.tar, which every node imports, from the files in images/NAME/root.
pack_image() {
  local image=$LAB_DIR/images/$1 digest
  tar -C "$image/root" -cf "$image/layer.tar" .
  digest=$(sha256sum <"$image/layer.tar" | cut -c-64)
  jq -n --arg architecture "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')" --arg layer "sha256:$digest" \
    --arg path "PATH=$2" --arg entrypoint "${entrypoint:-}" '{
    $architecture, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
    config: {Env: [$path], Entrypoint: [$entrypoint | select(. != "")],
      Cmd: ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]}}' >"$image/config.json"
  jq -n '[{Config: "config.json", RepoTags: $ARGS.positional, Layers: ["layer.tar"]}]' --args "${@:3}" >"$image/manifest.json"
  tar -C "$image" -cf "$image.tar" manifest.json config.json layer.tar
}

boot() {
  local node=$1 parent init
  mkdir -p "$LAB_DIR/$node/"{etc,work,lib,log,sys}
  rm -f "$LAB_DIR/$node/ready"
  start "$node" unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc "$SELF" _init "$node"
  await "$node" test -e "$LAB_DIR/$node/ready"
  parent=$(pid "$node")
  init=$(<"/proc/$parent/task/$parent/children")
  track "$node" "${init% }"

  in_hub ip link add "$node" type veth peer name eth0 netns "${init% }"
  in_hub ip link set "$node" master lab0 up
  on "$node" sh -ec "ip link set lo up; ip addr add $(address_of "$node")/24 dev eth0; ip link set eth0 up"
  await "$node" on "$node" test -d /run/lab/kubelet
}

reboot_node() {
  if [[ $1 != node[1-9] ]] || ! pid "$1" >/dev/null; then die "no node $1"; fi
  in_hub ip link del "$1"
  stop "$1"
  boot "$1"
}

# The first process of a node.
node_init() {
  local node=$1 image
  busybox hostname "$node"
  mount_private_files "$LAB_DIR/$node"
  [[ -e /etc/lab ]] || first_boot
  sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
  touch "$LAB_DIR/$node/ready"
  until [[ $(ip link show up) == *eth0* ]]; do sleep .05; done

  unit "$node" containerd containerd --config=/etc/lab/containerd.toml &
  for image in "$LAB_DIR"/images/*.tar; do
    until ctr -n k8s.io images import "$image"; do sleep .1; done
  done
  if made_by_kubeadm; then start_kubeadm_node "$node"; else start_plain_node "$node"; fi
  wait # This also reaps orphans.
}

start_plain_node() {
  unit "$1" kubelet kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig="$KUBECONFIG" \
    --node-ip="$(address_of "$1")" -v=2 &
  unit "$1" kube-proxy kube-proxy --kubeconfig="$KUBECONFIG" --proxy-mode="${LAB_PROXY_MODE:-iptables}" \
    --conntrack-max-per-core=0 --oom-score-adj=0 &
}

# A node has its own /run, /etc, /var/lib and /var/log, and cannot change the machine's cgroups and sysctls.
mount_private_files() {
  local state=$1 cgroup setting copy
  mount -n -t tmpfs tmpfs /run
  mount -t sysfs sysfs "$state/sys"
  mount --rbind /sys/fs/cgroup "$state/sys/fs/cgroup"
  mount --move "$state/sys" /sys
  for cgroup in $(findmnt -rno TARGET -t cgroup,cgroup2 | sort -u); do mount -o remount,bind,ro "$cgroup"; done
  mount -t overlay overlay -o "lowerdir=/etc,upperdir=$state/etc,workdir=$state/work" /etc
  mount --bind "$state/lib" /var/lib
  mount --bind "$state/log" /var/log
  mount --bind -o ro "$HERE/node/sbin" /usr/local/sbin
  # kubelet would set these for the whole machine.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp -p /run)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /
}

first_boot() {
  rm -rf /etc/cni
  mkdir -p /etc/cni/net.d /var/lib/kubelet
  cp -r "$HERE/node/etc" /etc/lab
  mkdir /etc/lab/cni-plugins
  ln -s "$LAB_PREFIX"/lib/cni/* /etc/lab/cni-plugins/
  if made_by_kubeadm; then prepare_for_kubeadm; else mv /etc/lab/kubelet.yaml /var/lib/kubelet/config.yaml; fi
}

# unit NODE NAME CMD...: like a systemd unit with Restart=always. node/sbin/systemctl controls it.
unit() {
  local state=/run/lab/$2
  mkdir -p "$state"
  while sleep .2; do
    [[ ! -e $state/off ]] || continue
    "${@:3}" >>"$LAB_DIR/log/$1-$2.log" 2>&1 &
    echo $! >"$state/pid"
    wait $! || true
    rm "$state/pid"
  done
}

# keep_routes N: stands in for a host-gateway network. IPv4 routes follow each Node's podCIDRs.
keep_routes() {
  local wanted i
  while sleep 1; do
    wanted=$(api /api/v1/nodes | jq -r --arg net "$NET" '.items[]
      | (.metadata.name | capture("^node(?<i>[0-9]+)$").i | tonumber) as $i
      | .spec.podCIDRs[]? | select(contains(".")) | "\(.) via \($net).\(10 + $i)"') || continue
    set_routes hub "$wanted" || true
    for i in $(seq "$1"); do
      set_routes "node$i" "$(grep -v " $(address_of "node$i")$" <<<"$wanted")" || true
    done
  done
}

# set_routes NAME ROUTES: the lab marks its routes with protocol 77.
set_routes() {
  local id
  id=$(pid "$1") || return
  {
    nsenter -t "$id" -n ip route show proto 77 | cut -d' ' -f1-3 | grep -vxF "$2" | sed 's/^/route del /'
    sed -n 's/..*/route replace & proto 77/p' <<<"$2"
  } | nsenter -t "$id" -n ip -force -batch -
}
