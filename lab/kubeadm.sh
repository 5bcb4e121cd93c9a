# shellcheck shell=bash
# A cluster that the real `kubeadm init` and `kubeadm join` make, from the files in kubeadm/. The control plane is
# static pods on node1. kube-proxy and flannel, or its stand-in, are DaemonSets.

KUBERNETES_VERSION=v1.34.3
ETCD_TAG=3.4.16-0

kubeadm_up() {
  local count=${1:-3} i
  [[ $count =~ ^[1-9]$ ]] || die "N must be 1 to 9"
  prepare
  act_as_gateway
  if [[ $LAB_FLANNEL ]]; then LAB_FLANNEL_VERSION=$("$LAB_FLANNEL" --version 2>&1); fi
  make_image
  make_system_image "ghcr.io/flannel-io/flannel:$LAB_FLANNEL_VERSION" "registry.k8s.io/etcd:$ETCD_TAG" \
    registry.k8s.io/kube-{apiserver,controller-manager,scheduler,proxy}:"$KUBERNETES_VERSION"
  install "${LAB_FLANNEL:-$HERE/kubeadm/flanneld}" "$LAB_DIR/opt/flanneld"
  boot_nodes kubeadm "$count"
  init_control_plane
  join_workers "$count"
  if ((count == 1)); then in_hub kubectl taint node node1 node-role.kubernetes.io/control-plane- >/dev/null; fi
  for i in $(seq "$count"); do
    await_ready "node$i"
    await "node$i" on "node$i" test -e /run/flannel/subnet.env
  done
  await node1 in_hub kubectl wait -n kube-system --for=condition=Ready --timeout=10s \
    pod/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}-node1
}

# Inside a node, at its first boot.
prepare_kubeadm() {
  mkdir -p /etc/kubernetes/manifests
  share_programs
  # The CNI configuration comes from flannel instead.
  sed -i 's/, conf_template = "[^"]*"//' /etc/lab/containerd.toml
  echo 'base_runtime_spec = "/etc/lab/container.json"' >>/etc/lab/containerd.toml
  install_units containerd.service kubelet.service
  install -D -m 644 {"$HERE/kubeadm",/etc/systemd/system/kubelet.service.d}/10-kubeadm.conf
}

# run_kubeadm NODE ARG...
run_kubeadm() {
  local log=$LAB_DIR/log/$1-kubeadm.log
  on "$1" kubeadm "${@:2}" --config="$LAB_DIR/$1/kubeadm.yaml" 2>>"$log" || die "kubeadm $2 on $1: $(tail -n 5 "$log")"
}

init_control_plane() {
  # shellcheck disable=SC2034 # render reads it.
  TOKEN=$(kubeadm token generate)
  { render kubeadm/init.yaml && cat "$HERE/node/etc/kubelet.yaml" && echo "cgroupDriver: cgroupfs"; } >"$LAB_DIR/node1/kubeadm.yaml"
  run_kubeadm node1 init >/dev/null
  adopt_credentials /etc/kubernetes/admin.conf
  # containerd would make the missing /lib/modules, which a node shares with the machine.
  run_kubeadm node1 init phase addon kube-proxy --print-manifest | sed 's|/lib/modules|/run/modules|' | create
  render kubeadm/flannel.yaml | create
}

join_workers() {
  local i job joins=()
  for i in $(seq 2 "$1"); do
    ADDRESS=$(address_of "node$i") render kubeadm/join.yaml >"$LAB_DIR/node$i/kubeadm.yaml"
    run_kubeadm "node$i" join >/dev/null &
    joins+=($!)
  done
  for job in "${joins[@]}"; do wait "$job"; done
}
