# shellcheck shell=bash
# A cluster that the real `kubeadm init` and `kubeadm join` make, from the files in kubeadm/. The control plane is
# static pods on node1. kube-proxy and a stand-in for flannel are DaemonSets.

KUBERNETES_VERSION=v1.34.3
ETCD_TAG=3.4.16-0

kubeadm_up() {
  local count=${1:-3} i
  [[ $count =~ ^[1-9]$ ]] || die "N must be 1 to 9"
  prepare
  touch "$LAB_DIR/.kubeadm"
  # As the nodes' gateway, the hub answers at once that nothing else can be reached.
  in_hub sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
  make_image
  make_system_image
  for i in $(seq "$count"); do boot "node$i"; done
  init_control_plane
  join_workers "$count"
  if ((count == 1)); then in_hub kubectl taint node node1 node-role.kubernetes.io/control-plane- >/dev/null; fi
  for i in $(seq "$count"); do
    await "node$i" in_hub kubectl wait --for=condition=Ready "node/node$i" --timeout=10s
    await "node$i" on "node$i" test -e /run/flannel/subnet.env
  done
  await node1 in_hub kubectl wait -n kube-system --for=condition=Ready --timeout=10s \
    pod/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}-node1
}

made_by_kubeadm() {
  [[ -e $LAB_DIR/.kubeadm ]]
}

# render FILE: a file of kubeadm/, with each ${VARIABLE} filled in.
render() {
  local text
  text=$(<"$HERE/kubeadm/$1")
  while [[ $text =~ \$\{([A-Z_0-9]+)\} ]]; do text=${text//"${BASH_REMATCH[0]}"/"${!BASH_REMATCH[1]}"}; done
  echo "$text"
}

# One image under all the names that the manifests use. It holds only links to what every container has mounted.
make_system_image() {
  local root=$LAB_DIR/images/system/root folder
  mkdir -p "$root/"{tmp,run,var}
  for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$root/$folder"; done
  pack_image system /usr/local/bin:/usr/sbin:/usr/bin lab.local/system:1 ghcr.io/flannel-io/flannel:stand-in \
    "registry.k8s.io/etcd:$ETCD_TAG" registry.k8s.io/kube-{apiserver,controller-manager,scheduler,proxy}:"$KUBERNETES_VERSION"
}

# Inside a node, at its first boot.
prepare_for_kubeadm() {
  rm -rf /etc/kubernetes /etc/default/kubelet
  mkdir -p /etc/kubernetes/manifests
  ln -s "$HERE/kubeadm/bin/flannel" /etc/lab/cni-plugins/
  ctr oci spec | jq --arg prefix "$LAB_PREFIX" --arg scripts "$HERE/kubeadm/bin" 'del(.process.rlimits) | .mounts += ({
    "/usr": "/usr", "/etc/alternatives": "/etc/alternatives", "/opt/bin": $scripts,
    "/usr/local/bin": "\($prefix)/bin", "/usr/local/lib": "\($prefix)/lib"
  } | to_entries | map({destination: .key, source: .value, type: "bind", options: ["bind", "ro"]}))' >/etc/lab/container.json
  # The CNI configuration comes from flannel instead.
  sed -i 's/, conf_template = "[^"]*"//' /etc/lab/containerd.toml
  echo 'base_runtime_spec = "/etc/lab/container.json"' >>/etc/lab/containerd.toml
}

# Inside a node, at every boot.
start_kubeadm_node() {
  ip addr add "$NET6:$((10 + ${1#node}))/64" dev eth0 nodad
  ip route add default via "$NET.1"
  ip route add default via "$NET6:1"
  unit "$1" kubelet packaged_kubelet &
}

# kubelet as the systemd drop-in of kubeadm's package runs it.
# shellcheck disable=SC1091,SC2086
packaged_kubelet() {
  [[ -e /var/lib/kubelet/config.yaml ]] || exec sleep 5
  source /var/lib/kubelet/kubeadm-flags.env
  [[ ! -e /etc/default/kubelet ]] || source /etc/default/kubelet
  exec kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \
    --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS ${KUBELET_EXTRA_ARGS:-}
}

# run_kubeadm NODE ARG...
run_kubeadm() {
  local log=$LAB_DIR/log/$1-kubeadm.log
  on "$1" kubeadm "${@:2}" --config="$LAB_DIR/$1/kubeadm.yaml" 2>>"$log" || die "kubeadm $2 on $1: $(tail -n 5 "$log")"
}

init_control_plane() {
  # shellcheck disable=SC2034 # render reads it.
  TOKEN=$(kubeadm token generate)
  { render init.yaml && cat "$HERE/node/etc/kubelet.yaml" && echo "cgroupDriver: cgroupfs"; } >"$LAB_DIR/node1/kubeadm.yaml"
  run_kubeadm node1 init >/dev/null
  adopt_credentials
  # containerd would make the missing /lib/modules, which a node shares with the machine.
  run_kubeadm node1 init phase addon kube-proxy --print-manifest | sed 's|/lib/modules|/run/modules|' | create
  render flannel.yaml | create
}

adopt_credentials() {
  local part
  on node1 cat /etc/kubernetes/admin.conf >"$KUBECONFIG"
  for part in cacert=certificate-authority cert=client-certificate key=client-key; do
    awk -v key="${part#*=}-data:" '$1 == key { print $2 }' "$KUBECONFIG" | base64 -d >"$LAB_DIR/${part%=*}.pem"
    echo "${part%=*} = \"$LAB_DIR/${part%=*}.pem\""
  done >"$LAB_DIR/curlrc"
  echo "https://$(address_of node1):6443" >"$LAB_DIR/server"
}

join_workers() {
  local i job joins=()
  for i in $(seq 2 "$1"); do
    ADDRESS=$(address_of "node$i") render join.yaml >"$LAB_DIR/node$i/kubeadm.yaml"
    run_kubeadm "node$i" join >/dev/null &
    joins+=($!)
  done
  for job in "${joins[@]}"; do wait "$job"; done
}

create() {
  in_hub kubectl create --validate=false -f - >/dev/null
}

start_workload() {
  local part
  made_by_kubeadm || die "run 'lab kubeadm' first"
  render workload.yaml | create
  for part in deployment/web daemonset/agent; do await node1 in_hub kubectl rollout status "$part" --timeout=10s; done
  # Only now, so that a failed request is never the Service's slow start.
  for part in "$LAB_DIR"/node?; do
    await node1 on "${part##*/}" sh -c 'iptables -t nat -S | grep -q "default/web.*DNAT"'
  done
  render client.yaml | create
  await node1 in_hub kubectl rollout status deployment/client --timeout=10s
}
