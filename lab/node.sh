# shellcheck shell=bash
# Nodes as seen from outside: starting them and running commands on them. boot.sh is their inside.

start_nodes() {
  local i
  start_in_hub scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
  make_image
  boot_nodes plain "$1"
  start routes "$SELF" _routes "$1"
  # A node is not Ready until something gives it a range.
  [[ "$LAB_CONTROLLER_MANAGER " =~ --allocate-node-cidrs(=true)?\  ]] || return 0
  for i in $(seq "$1"); do await_ready "node$i"; done
}

# Inside a node, at its first boot.
prepare_plain() {
  cp /etc/lab/kubelet.yaml /var/lib/kubelet/config.yaml
  render node/plain.env >/etc/lab/plain.env
  install_units containerd.service kubelet.service kube-proxy.service
}

address_of() {
  echo "$NET.$((10 + ${1#node}))"
}

# on NODE CMD...
on() {
  local init
  init=$(pid "$1") || die "no node $1"
  nsenter -t "$init" -n -m -u -i -p -C env PATH="$NODE_PATH" "${@:2}"
}

await_ready() {
  await "$1" in_hub kubectl wait --for=condition=Ready "node/$1" --timeout=10s
}

# render FILE: a file of the lab, with each ${VARIABLE} filled in.
render() {
  local text
  text=$(<"$HERE/$1")
  while [[ $text =~ \$\{([A-Z_0-9]+)\} ]]; do text=${text//"${BASH_REMATCH[0]}"/"${!BASH_REMATCH[1]}"}; done
  echo "$text"
}

# boot_nodes plain|kubeadm|k3s N
boot_nodes() {
  local i image
  echo "$1" >"$LAB_DIR/kind"
  # This is the nodes' /usr/local/bin.
  mkdir -p "$LAB_DIR/bin"
  ln -s "$LAB_PREFIX"/bin/{kubelet,kube-proxy,kubeadm,kubectl,etcdctl,jq} "$HERE/node/runc-without-cgroups" "$LAB_DIR/bin/"
  for i in $(seq "$2"); do boot "node$i"; done
  # k3s imports them itself.
  [[ $1 != k3s ]] || return 0
  for image in "$LAB_DIR"/images/*.tar; do import_image "$image"; done
}

boot() {
  local node=$1 parent init
  mkdir -p "$LAB_DIR/$node/"{etc,work,lib,log}
  rm -f "$LAB_DIR/$node/ready"
  make_cgroup "$node"
  start "$node" "$SELF" _enclose "$node"
  await "$node" test -e "$LAB_DIR/$node/ready"
  parent=$(pid "$node")
  init=$(<"/proc/$parent/task/$parent/children")
  track "$node" "${init% }"

  in_hub ip link add "$node" type veth peer name eth0 netns "${init% }"
  in_hub ip link set "$node" master lab0 up
  await "$node" on "$node" systemctl is-active basic.target
}

reboot_node() {
  if [[ $1 != node[1-9] ]] || ! pid "$1" >/dev/null; then die "no node $1"; fi
  in_hub ip link del "$1"
  stop "$1"
  boot "$1"
}

# Gives the node a cgroup below the caller's, in the hierarchies where systemd keeps track of processes. None of them
# limits anything, so the node stays within the caller's limits.
make_cgroup() {
  local name=netfit-lab-$$-$1 root
  remove_cgroups "$LAB_DIR/$1/cgroups"
  {
    for root in $(findmnt -rno TARGET -t cgroup2); do echo "$root$(sed -n 's/^0:://p' /proc/self/cgroup)/$name"; done
    for root in $(findmnt -rno TARGET -t cgroup -O name=systemd); do
      echo "$root$(sed -n 's/^[0-9]*:name=systemd://p' /proc/self/cgroup)/$name"
    done
  } | grep ^/sys/fs/cgroup/ >"$LAB_DIR/$1/cgroups"
  xargs -d '\n' mkdir -p <"$LAB_DIR/$1/cgroups"
}

# remove_cgroups LIST
remove_cgroups() {
  local cgroup deadline=$((SECONDS + PATIENCE))
  [[ -f $1 ]] || return 0
  while read -r cgroup; do
    # The parent of the node's first process outlasts it by a moment.
    while [[ -d $cgroup ]] && ! find "$cgroup" -depth -type d -delete 2>/dev/null; do
      ((SECONDS < deadline)) || die "$cgroup is still in use"
      sleep .05
    done
  done <"$1"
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
