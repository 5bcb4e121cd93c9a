# shellcheck shell=bash
# Named background processes. Each is recorded with its start time, so a reused pid is never signalled.

# Seconds. Only a failure takes this long, so it allows for a very busy machine.
PATIENCE=300

die() {
  echo "lab: $*" >&2
  exit 1
}

# born PID: when the process started. Nothing if it has ended.
born() {
  local stat fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 0
  read -ra fields <<<"${stat##*) }"
  # The first thread is a zombie while the others still hold the sockets.
  [[ ${fields[0]} == Z && ${fields[17]} -le 1 ]] || echo "${fields[19]}"
}

# track NAME PID
track() {
  echo "$2 $(born "$2")" >"$LAB_DIR/pid/$1"
}

# pid NAME: fails if it does not run.
pid() {
  local id since
  [[ -f $LAB_DIR/pid/$1 ]] && read -r id since <"$LAB_DIR/pid/$1" &&
    [[ $since && -e /proc/$id && $(born "$id") == "$since" ]] && echo "$id"
}

# start NAME CMD...: replaces the process of that name, and its log.
start() {
  local log=$LAB_DIR/log/$1.log
  stop "$1"
  : >"$log"
  setsid "${@:2}" </dev/null >>"$log" 2>&1 &
  track "$1" $!
  disown
}

stop() {
  local id
  id=$(pid "$1") || return 0
  kill -KILL "$id" 2>/dev/null || true
  while pid "$1" >/dev/null; do sleep .05; done
}

# await NAME CMD...: until CMD succeeds, for as long as that process runs.
await() {
  local log=$LAB_DIR/log/$1.log deadline=$((SECONDS + PATIENCE))
  until "${@:2}" >/dev/null 2>&1; do
    if ! pid "$1" >/dev/null; then
      echo "lab: $1 exited: $(tail -n 5 "$log")" >&2
      exit 3
    fi
    ((SECONDS < deadline)) || die "$1 is not ready after $PATIENCE s: $(tail -n 5 "$log")"
    sleep .1
  done
}
