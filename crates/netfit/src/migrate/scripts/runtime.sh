# shellcheck shell=sh
# The containerd of k3s and RKE2 ends with their unit, and leaves the containers running. While the unit runs, kubelet
# starts again whatever is stopped. So the pods are stopped through a containerd that runs for that time alone.
EMBEDDED=/run/k3s/containerd

# find_runtime PROGRAM DATA-DIR
find_runtime() {
  distribution=$1 agent=$2/agent
  bundled=$2/data/current/bin
  [ -d "$bundled" ] || bundled=/var/lib/rancher/$1/data/current/bin
  PATH=$bundled:$2/bin:$PATH:$bundled/aux
  export CRI_CONFIG_FILE="$agent/etc/crictl.yaml"
  endpoint=$(sed -n 's/^runtime-endpoint: *//p' "$CRI_CONFIG_FILE")
  case $endpoint in
    *dockerd* | *dockershim*) fail "netfit cannot stop pods that $1 runs through Docker" ;;
    *"$EMBEDDED"/*) needs containerd ;;
  esac
  # shellcheck disable=SC2317 # The functions that stop pods call it.
  has crictl || crictl() { "$distribution" crictl "$@"; }
}

runtime_answers() {
  crictl pods -q >/dev/null 2>&1
}

check_runtime() {
  runtime_answers || fail "crictl does not reach the container runtime at $endpoint"
}

# The unit has been stopped, and its containerd may be on its way out still.
borrow_runtime() {
  case $endpoint in *"$EMBEDDED"/*) ;; *) return ;; esac
  for _ in 1 2 3 4 5; do if runtime_answers; then sleep 1; else break; fi; done
  if runtime_answers; then return; fi
  containerd -c "$agent/etc/containerd/config.toml" -a $EMBEDDED/containerd.sock --state $EMBEDDED \
    --root "$agent/containerd" >>"$agent/containerd/containerd.log" 2>&1 9>&- &
  borrowed=$!
  trap return_runtime EXIT
  trap 'exit 1' INT TERM
  deadline=$(($(date +%s) + 60))
  until runtime_answers; do
    if ! kill -0 "$borrowed" || [ "$(date +%s)" -ge "$deadline" ]; then
      fail "containerd has not started; $agent/containerd/containerd.log says why"
    fi
    sleep 1
  done
}

return_runtime() {
  [ -n "${borrowed-}" ] || return 0
  kill "$borrowed" || true
  wait "$borrowed" || true
  borrowed=
}
