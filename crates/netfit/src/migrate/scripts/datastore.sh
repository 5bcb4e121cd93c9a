# shellcheck shell=sh
# snapshot_datastore PROGRAM UNIT CONFIG DATA-DIR FOLDER
snapshot_datastore() {
  mkdir -p "$5"
  if [ -d "$4/server/db/etcd/member" ]; then
    # Older releases lack the flag --config.
    [ ! -e "$3" ] || export K3S_CONFIG_FILE="$3" RKE2_CONFIG_FILE="$3"
    snapshot_member "$1" "$4" "$5"
  elif [ -f "$4/server/db/state.db" ]; then
    # SQLite's files agree with each other only while nothing writes. Pods go on running.
    systemctl stop "$2"
    copied=yes
    cp -p "$4"/server/db/state.db* "$5" || copied=
    start_unit start "$2"
    [ -n "$copied" ] || fail "the database could not be copied to $5"
  else
    fail "the datastore is not on this host; take a snapshot yourself, and give --snapshot-taken"
  fi
}

# snapshot_member PROGRAM DATA-DIR FOLDER: the command also takes flags from the server's configuration.
snapshot_member() {
  usage=$("$1" etcd-snapshot save --help 2>&1) || true
  folder_flag=--dir own_server=
  # The configuration may have this name for it, and one flag under two names is an error.
  case $usage in *--etcd-snapshot-dir*) folder_flag=--etcd-snapshot-dir ;; esac
  # Releases of mid-2024 would ask the server that this one has joined.
  case $1:$usage in
    k3s:*"--server "*) own_server=https://127.0.0.1:6443 ;;
    rke2:*"--server "*) own_server=https://127.0.0.1:9345 ;;
  esac
  "$1" etcd-snapshot save --data-dir "$2" --name netfit "$folder_flag" "$3" ${own_server:+--server "$own_server"}
}

# The release must know the annotations that keep an etcd member while its Node is deleted.
can_keep_etcd_member() {
  case $(k3s --version) in
    *" v1.1"[0-9].* | *" v1.2"[0-2].*)
      fail "before v1.23, k3s may drop an etcd member with its Node; upgrade k3s, or add servers until there are three" ;;
  esac
}
