# shellcheck shell=sh
# clear_network BLOCK...: leases stay. Each goes with its pod, and removing one could give its address out twice.
clear_network() {
  for link in $(ip -o link | sed -nE 's/^[0-9]+: (cni0|flannel[^:@]*)[:@].*/\1/p'); do ip link delete "$link"; done
  # For a bridge of another name.
  for block; do ip addr flush to "$block"; done
  # kubelet would start pods on the old block before flannel has written the new one.
  rm -f /run/flannel/subnet.env
}
