# shellcheck shell=sh
# start_unit VERB UNIT: k3s and RKE2 have no start timeout, so `systemctl` alone could wait for ever.
start_unit() {
  # What is left changes no file, and a rollback must be able to get in.
  exec 9>&-
  needs_its_data "$2"
  ending=0
  timeout "$PATIENCE" systemctl "$1" "$2" || ending=$?
  if ! keeps_its_data; then
    systemctl stop "$2"
    fail "$2 came up as another cluster, and has been stopped. Put the cluster's data back in $DATA"
  fi
  case $ending in
    0) ;;
    124 | 143) fail "$2 has not started within $PATIENCE s; \`journalctl -u $2\` says why" ;;
    *) fail "$2 has failed to start; \`journalctl -u $2\` says why" ;;
  esac
}

# revive_unit UNIT: does not wait for it.
revive_unit() {
  needs_its_data "$1"
  systemctl restart --no-block "$1"
}

needs_its_data() {
  keeps_its_data || fail "$1 was not started: the cluster's data is not in $DATA as it was." \
    "Mount it again, or remove $BACKUPS/identity if you have changed it on purpose"
}

# A server that finds no data makes a new cluster, with a new authority or at least a new etcd member.
identity() {
  # Some releases name a member where there is none, and under --disable-etcd a new one at each start.
  if [ -d "$DATA/server/db/etcd/member" ]; then
    cat "$DATA/server/tls/server-ca.crt" "$DATA/server/db/etcd/name" 2>/dev/null | cksum
  else
    cksum 2>/dev/null <"$DATA/server/tls/server-ca.crt" || true
    [ ! -e "$DATA/server/db/state.db" ] || echo SQLite
  fi
}

# The first script of a migration notes which cluster the server with the data directory $DATA belongs to.
note_identity() {
  if [ -n "${DATA-}" ] && [ ! -s "$BACKUPS/identity" ] && [ -e "$DATA/server/tls/server-ca.crt" ]; then
    mkdir -p "$BACKUPS"
    identity >"$BACKUPS/identity"
  fi
}

keeps_its_data() {
  [ -z "${DATA-}" ] || [ ! -s "$BACKUPS/identity" ] || [ "$(identity)" = "$(cat "$BACKUPS/identity")" ]
}
