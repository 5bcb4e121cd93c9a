# shellcheck shell=sh
# containerd has a client of its own. Any other runtime needs crictl.
has_containerd() {
  has ctr && [ -n "$(ctr -n k8s.io containers ls -q 2>/dev/null)" ]
}

# running FILTER
running() {
  tasks=$(ctr -n k8s.io tasks ls)
  containers=$(ctr -n k8s.io containers ls -q "$1")
  for id in $containers; do
    if echo "$tasks" | grep -q "^$id .*RUNNING"; then echo "$id"; fi
  done
}

# The seconds that a container has after SIGTERM, from the annotations on standard input.
grace() {
  seconds=$(sed -n 's/.*"io.kubernetes.pod.terminationGracePeriod": *"\([0-9]*\)".*/\1/p' | head -n 1)
  echo "${seconds:-30}"
}

# containerd keeps the annotations as JSON in base64.
annotations() {
  ctr -n k8s.io containers info "$1" | sed -n 's/.*"[Vv]alue": "\([^"]*\)".*/\1/p' |
    while read -r value; do echo "$value" | base64 -d 2>/dev/null || true; done
}

# stop_with_ctr FILTER: each container is killed once its own grace period is over.
stop_with_ctr() {
  ends=
  left=$(running "$1"',labels."io.cri-containerd.kind"==container')
  for id in $left; do
    ctr -n k8s.io tasks kill -s TERM "$id" || true
    ends="$ends $id:$(($(date +%s) + $(annotations "$id" | grace)))"
  done
  while [ -n "$ends" ]; do
    tasks=$(ctr -n k8s.io tasks ls) waiting=
    for end in $ends; do
      echo "$tasks" | grep -q "^${end%:*} .*RUNNING" || continue
      if [ "$(date +%s)" -le "${end#*:}" ]; then
        waiting="$waiting $end"
      else
        ctr -n k8s.io tasks kill -s KILL "${end%:*}" || true
      fi
    done
    ends=$waiting
    [ -z "$ends" ] || sleep 1
  done
  began=$(date +%s)
  while left=$(running "$1") || exit; [ -n "$left" ]; do
    [ "$(date +%s)" -lt $((began + 30)) ] || fail "these containers do not stop: $left"
    for id in $left; do ctr -n k8s.io tasks kill -s KILL "$id" || true; done
    sleep 1
  done
}

# The sandboxes that are to stop, given the UIDs that are spared. A static pod's UID is a hash, with no dash in it.
sandboxes() {
  pods=$(crictl pods -q --state ready)
  for pod in $pods; do
    uid=$(crictl inspectp "$pod" | sed -n 's/.*"io.kubernetes.pod.uid": *"\([^"]*\)".*/\1/p' | head -n 1)
    case " $* " in *" $uid "*) continue ;; esac
    case $uid in *-*) echo "$pod" ;; esac
  done
}

# stop_with_crictl SPARED-UID...: all at once, so that the grace periods do not add up. Nothing is unmounted.
stop_with_crictl() {
  meant=$(sandboxes "$@") jobs=
  for pod in $meant; do
    ids=$(crictl ps -q --pod "$pod")
    for id in $ids; do
      crictl stop --timeout "$(crictl inspect "$id" | grace)" "$id" &
      jobs="$jobs $!"
    done
  done
  for job in $jobs; do wait "$job" || true; done
  # This also releases the address. What counts is what still runs afterwards.
  for pod in $meant; do crictl stopp "$pod" || true; done
  for pod in $meant; do
    left=$(crictl ps -q --pod "$pod")
    [ -z "$left" ] || fail "these containers do not stop: $left"
  done
  left=$(sandboxes "$@")
  [ -z "$left" ] || fail "these sandboxes do not stop: $left"
}

# stop_pods SPARED-UID...
stop_pods() {
  if has_containerd; then
    meant='labels."io.kubernetes.pod.uid"~=-'
    for uid; do meant="$meant,labels.\"io.kubernetes.pod.uid\"!=$uid"; done
    stop_with_ctr "$meant"
  else
    stop_with_crictl "$@"
  fi
}

# snapshot_etcd FILE: etcdctl runs in etcd's container, which can write only to its data directory.
snapshot_etcd() {
  target=$1 manifest=/etc/kubernetes/manifests/etcd.yaml
  [ -f $manifest ] || fail "etcd is not a static pod here; take a snapshot yourself, and give --snapshot-taken"
  flag() { sed -n "s/^ *- --$1=//p" $manifest; }
  saved=$(flag data-dir)/netfit-snapshot.db
  set -- etcdctl --endpoints="$(flag advertise-client-urls | cut -d, -f1)" --cacert="$(flag trusted-ca-file)" \
    --cert="$(flag cert-file)" --key="$(flag key-file)" snapshot save "$saved"
  if has_containerd; then
    etcd=$(running 'labels."io.kubernetes.container.name"==etcd,labels."io.kubernetes.pod.uid"~=^[0-9a-f]*$')
    ctr -n k8s.io tasks exec --exec-id "netfit-$$" "$etcd" "$@"
  else
    crictl exec "$(crictl ps -q --name '^etcd$' --label io.kubernetes.pod.namespace=kube-system)" "$@"
  fi
  mkdir -p "${target%/*}"
  mv "$saved" "$target"
}
