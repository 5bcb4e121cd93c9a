# shellcheck shell=bash
# A cluster of the real k3s in $LAB_K3S, from the files in k3s/. The servers come first, from node1 on.

k3s_up() {
  local i
  export SERVERS=${1:-1} TOKEN
  local count=$((SERVERS + ${2:-0}))
  [[ $SERVERS =~ ^[1-9]$ && $count =~ ^[1-9]$ ]] || die "a cluster has a server, and at most 9 nodes"
  [[ -x ${LAB_K3S:-} ]] || die "set LAB_K3S to the k3s program"
  [[ -z $LAB_DATA_MOUNT || $LAB_DATA_MOUNT == /var/lib/* ]] || die "LAB_DATA_MOUNT must be under /var/lib"
  TOKEN=$(openssl rand -hex 16)
  prepare
  act_as_gateway
  make_image
  make_system_image
  install -D "$LAB_K3S" "$LAB_DIR/bin/k3s"
  ln -s k3s "$LAB_DIR/bin/crictl"
  if [[ $LAB_DATA_MOUNT ]]; then
    for i in $(seq "$count"); do
      mkdir -p "$LAB_DIR/node$i/disk"
      echo "$LAB_DATA_MOUNT" >"$LAB_DIR/node$i/disk.target"
    done
  fi
  boot_nodes k3s "$count"
  # etcd takes one new member at a time.
  for i in $(seq "$SERVERS"); do
    on "node$i" systemctl enable --quiet --now --no-block k3s
    await "node$i" on "node$i" systemctl is-active k3s
  done
  for i in $(seq $((SERVERS + 1)) "$count"); do on "node$i" systemctl enable --quiet --now --no-block k3s-agent; done
  adopt_credentials /etc/rancher/k3s/k3s.yaml
  for i in $(seq "$count"); do
    await "node$i" on "node$i" test -e /run/flannel/subnet.env
    await_ready "node$i"
  done
  await node1 api /api/v1/namespaces/default/serviceaccounts/default
}

# Inside a node, at its first boot.
prepare_k3s() {
  local data=${LAB_DATA_MOUNT:-/var/lib/rancher/k3s} unit=k3s ROLE=server
  # shellcheck disable=SC2034 # render reads it.
  ((${NODE#node} <= SERVERS)) || unit=k3s-agent ROLE=agent
  share_programs
  mkdir -p /etc/rancher/k3s "$data/agent/images"
  cp "$LAB_DIR"/images/*.tar "$data/agent/images/"
  install -D -m 644 {"$HERE/k3s","$data/agent/etc/containerd"}/config.toml.tmpl
  render k3s/k3s.service >"/etc/systemd/system/$unit.service"
  {
    [[ $unit != k3s ]] || render k3s/server.yaml
    render k3s/node.yaml
    [[ $data == /var/lib/rancher/k3s ]] || echo "data-dir: $data"
    if [[ $NODE != node1 ]]; then
      echo "server: https://$(address_of node1):6443"
    elif ((SERVERS > 1)); then
      echo "cluster-init: true"
    fi
  } >/etc/rancher/k3s/config.yaml
}
