# shellcheck shell=sh
# snapshot_datastore PROGRAM UNIT CONFIG DATA-DIR FOLDER
snapshot_datastore() {
  mkdir -p "$5"
  if [ -d "$4/server/db/etcd/member" ]; then
    "$1" etcd-snapshot save --config "$3" --data-dir "$4" --name netfit --dir "$5"
  elif [ -f "$4/server/db/state.db" ]; then
    # SQLite's files agree with each other only while nothing writes. Pods go on running.
    systemctl stop "$2"
    copied=yes
    cp -p "$4"/server/db/state.db* "$5" || copied=
    systemctl start "$2"
    [ -n "$copied" ] || fail "the database could not be copied to $5"
  else
    fail "the datastore is not on this host; take a snapshot yourself, and give --snapshot-taken"
  fi
}
