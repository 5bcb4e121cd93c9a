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

# signal FILTER SIGNAL: and waits for up to 30 seconds.
signal() {
  left=$(running "$1")
  for id in $left; do ctr -n k8s.io tasks kill -s "$2" "$id" || true; done
  deadline=$(($(date +%s) + 30))
  while [ -n "$left" ] && [ "$(date +%s)" -lt "$deadline" ]; do
    sleep 1
    left=$(running "$1")
  done
}

# stop_pods SPARED-UID...: a static pod's UID is a hash, with no dash in it.
stop_pods() {
  if has_containerd; then
    meant='labels."io.kubernetes.pod.uid"~=-'
    for uid; do meant="$meant,labels.\"io.kubernetes.pod.uid\"!=$uid"; done
    signal "$meant"',labels."io.cri-containerd.kind"==container' TERM
    signal "$meant" KILL
    [ -z "$left" ] || fail "these containers do not stop: $left"
    return
  fi
  pods=$(crictl pods -q --state ready)
  for pod in $pods; do
    uid=$(crictl inspectp -o go-template --template '{{.status.metadata.uid}}' "$pod")
    case " $* " in *" $uid "*) continue ;; esac
    case $uid in *-*) ;; *) continue ;; esac
    for id in $(crictl ps -q --pod "$pod"); do crictl stop --timeout 30 "$id"; done
    crictl stopp "$pod"
  done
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
