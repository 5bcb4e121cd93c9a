# shellcheck shell=bash
# A Service, and clients that call it all the time, from the files in workload/.

start_workload() {
  local part
  [[ -e $LAB_DIR/images/system.tar ]] || die "run 'lab kubeadm' or 'lab k3s' first"
  render workload/service.yaml | create
  for part in deployment/web daemonset/agent; do await node1 in_hub kubectl rollout status "$part" --timeout=10s; done
  # Only now, so that a failed request is never the Service's slow start.
  for part in "$LAB_DIR"/node?; do
    await node1 on "${part##*/}" sh -c 'iptables -t nat -S | grep -q "default/web.*DNAT"'
  done
  render workload/client.yaml | create
  await node1 in_hub kubectl rollout status deployment/client --timeout=10s
}
