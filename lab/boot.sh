# shellcheck shell=bash
# The inside of a node, from its namespaces to its systemd. Much of it keeps that systemd off the machine.

enclose() {
  local cgroup
  while read -r cgroup; do echo $$ >"$cgroup/cgroup.procs"; done <"$LAB_DIR/$1/cgroups"
  exec unshare --cgroup --net --mount --uts --ipc --pid --fork --kill-child --mount-proc "$SELF" _init "$1"
}

# The first process of a node.
node_init() {
  local kind
  (($$ == 1)) || die "this is the first process of a node, and no command"
  NODE=$1 ADDRESS=$(address_of "$1") kind=$(<"$LAB_DIR/kind")
  protect_kernel
  mount_private_files "$LAB_DIR/$NODE"
  if [[ ! -e $LAB_DIR/$NODE/etc/lab ]]; then
    first_boot
    "prepare_$kind"
  fi
  touch "$LAB_DIR/$NODE/ready"
  join_network "$kind"
  exec env -i container=lab SYSTEMD_UNIT_PATH=/run/systemd/transient:/etc/systemd/system:/run/systemd/system \
    /lib/systemd/systemd --unit=multi-user.target --show-status=no --log-target=journal
}

# A node can change only its own network's sysctls, and its own cgroups.
protect_kernel() {
  local hierarchies target type options setting copy device
  mount -n -t tmpfs tmpfs /run
  hierarchies=$(findmnt -rno TARGET,FSTYPE,FS-OPTIONS -t cgroup,cgroup2 | grep ^/sys/fs/cgroup | sort -u)
  mkdir /run/sys
  mount -t sysfs sysfs /run/sys
  mount -o remount,bind,ro /run/sys
  umount --recursive --lazy /sys
  mount --move /run/sys /sys
  [[ $hierarchies == "/sys/fs/cgroup "* ]] || mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while read -r target type options; do
    mkdir -p "$target"
    mount -t "$type" -o "${options/name=/none,name=}" "$type" "$target"
    [[ $type == cgroup2 || $options == *name=systemd* ]] || mount -o remount,bind,ro "$target"
  done <<<"$hierarchies"

  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  # kubelet insists on these.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp -p /run)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
  done
  for device in /dev/console /dev/tty0; do
    [[ ! -e $device ]] || mount --bind /dev/null "$device"
  done
}

mount_private_files() {
  local state=$1 folder
  mount -t overlay overlay -o "lowerdir=/etc,upperdir=$state/etc,workdir=$state/work" /etc
  mount --bind "$state/lib" /var/lib
  mount --bind "$state/log" /var/log
  mount --bind "$LAB_DIR/bin" /usr/local/bin
  # The stock units would clean the machine's /tmp, and generators would act on its disks.
  for folder in {/usr/local,/usr,}/lib/systemd/{system,system-generators,system-environment-generators,*.conf.d}; do
    [[ ! -d $folder ]] || mount -t tmpfs -o ro tmpfs "$folder"
  done
  if [[ -e $state/disk.target ]]; then mount --bind --mkdir "$state/disk" "$(<"$state/disk.target")"; fi
  mount --make-rshared /
}

first_boot() {
  rm -rf /etc/{cni,systemd,kubernetes,rancher,default/kubelet,hostname,machine-id}
  echo "$NODE" >/etc/hostname
  openssl rand -hex 16 >/etc/machine-id
  cp -r "$HERE/node/systemd" /etc/
  cp -r "$HERE/node/etc" /etc/lab
  mkdir -p /etc/cni/net.d /etc/lab/cni-plugins /etc/systemd/system/multi-user.target.wants /var/lib/kubelet
  ln -s "$LAB_PREFIX"/lib/cni/* "$HERE/node/flannel" /etc/lab/cni-plugins/
}

# install_units UNIT...: they start at each boot.
install_units() {
  local unit
  for unit; do
    cp "$HERE/node/units/$unit" /etc/systemd/system/
    ln -s "../$unit" /etc/systemd/system/multi-user.target.wants/
  done
}

# Writes a base for every container's spec, which mounts the programs of the machine and the lab.
share_programs() {
  ctr oci spec | jq --arg prefix "$LAB_PREFIX" --arg own "$LAB_DIR/opt" 'del(.process.rlimits) | .mounts += ({
    "/usr": "/usr", "/etc/alternatives": "/etc/alternatives", "/opt/bin": $own,
    "/usr/local/bin": "\($prefix)/bin", "/usr/local/lib": "\($prefix)/lib"
  } | to_entries | map({destination: .key, source: .value, type: "bind", options: ["bind", "ro"]}))' >/etc/lab/container.json
}

# join_network KIND
join_network() {
  sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
  until ip link show eth0 &>/dev/null; do sleep .05; done
  ip link set lo up
  ip link set eth0 up
  ip addr add "$ADDRESS/24" dev eth0
  [[ $1 != plain ]] || return 0
  ip addr add "$NET6:${ADDRESS##*.}/64" dev eth0 nodad
  ip route add default via "$NET.1"
  ip route add default via "$NET6:1"
}
