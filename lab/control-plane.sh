# shellcheck shell=bash
# The control plane. It runs in the hub: a network namespace with the bridge that the nodes plug into.

CONTROLLERS=nodeipam,nodelifecycle,taint-eviction-controller,podgc,garbagecollector,namespace,serviceaccount
CONTROLLERS+=,root-ca-cert-publisher,deployment,replicaset,daemonset,statefulset,job,disruption,endpointslice

start_hub() {
  start hub unshare --net sh -ec "
    ip link set lo up
    ip link add lab0 address 02:00:00:00:77:01 type bridge
    ip addr add $NET.1/24 dev lab0
    ip addr add $NET6:1/64 dev lab0 nodad
    ip link set lab0 up
    echo ready
    exec sleep infinity"
  await hub grep -q ready "$LAB_DIR/log/hub.log"
}

# The hub then answers at once that nothing else can be reached.
act_as_gateway() {
  in_hub sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
}

in_hub() {
  local hub
  hub=$(pid hub) || die "not up"
  nsenter -t "$hub" -n "$@"
}

# start_in_hub NAME CMD...
start_in_hub() {
  local hub
  hub=$(pid hub) || die "not up"
  start "$1" nsenter -t "$hub" -n "${@:2}"
}

# The server's key also signs ServiceAccount tokens. Every component is the administrator.
make_credentials() {
  local token
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=lab-ca \
    -keyout "$LAB_DIR/ca.key" -out "$LAB_DIR/ca.crt" 2>/dev/null
  # rustls refuses a server whose certificate is that of an authority.
  # The second address is that of the `kubernetes` Service in the default range.
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=lab -CA "$LAB_DIR/ca.crt" -CAkey "$LAB_DIR/ca.key" \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=IP:$NET.1,IP:10.43.0.1" \
    -keyout "$LAB_DIR/tls.key" -out "$LAB_DIR/tls.crt" 2>/dev/null
  token=$(openssl rand -hex 16)
  echo "https://$NET.1:6443" >"$LAB_DIR/server"
  printf '%s = "%s"\n' cacert "$LAB_DIR/ca.crt" oauth2-bearer "$token" >"$LAB_DIR/curlrc"
  echo "$token,admin,admin,system:masters" >"$LAB_DIR/tokens.csv"
  cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
current-context: lab
clusters: [{name: lab, cluster: {server: "https://$NET.1:6443", certificate-authority: "$LAB_DIR/ca.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
END
}

# adopt_credentials FILE: those of a control plane on node1, from its kubeconfig there.
adopt_credentials() {
  local part server
  server=https://$(address_of node1):6443
  on node1 sed "s|server: .*|server: $server|" "$1" >"$KUBECONFIG"
  for part in cacert=certificate-authority cert=client-certificate key=client-key; do
    awk -v key="${part#*=}-data:" '$1 == key { print $2 }' "$KUBECONFIG" | base64 -d >"$LAB_DIR/${part%=*}.pem"
    echo "${part%=*} = \"$LAB_DIR/${part%=*}.pem\""
  done >"$LAB_DIR/curlrc"
  echo "$server" >"$LAB_DIR/server"
}

create() {
  in_hub kubectl create --validate=false -f - >/dev/null
}

# api PATH [CURL-ARG...]
api() {
  in_hub curl -fsS --max-time 60 --config "$LAB_DIR/curlrc" "$(<"$LAB_DIR/server")$1" "${@:2}"
}

apiserver() {
  start_in_hub apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
    --bind-address="$NET.1" --advertise-address="$NET.1" \
    --tls-cert-file="$LAB_DIR/tls.crt" --tls-private-key-file="$LAB_DIR/tls.key" \
    --token-auth-file="$LAB_DIR/tokens.csv" --authorization-mode=RBAC --service-account-issuer=https://lab.local \
    --service-account-key-file="$LAB_DIR/tls.key" --service-account-signing-key-file="$LAB_DIR/tls.key" \
    --service-cluster-ip-range="$LAB_SERVICE_RANGES" --kubelet-preferred-address-types=InternalIP \
    --allow-privileged "$@"
  await apiserver api /readyz
}

controller_manager() {
  local controllers=("--controllers=$CONTROLLERS")
  # Repeats of this flag add up.
  [[ $* != *--controllers=* ]] || controllers=()
  start_in_hub controller-manager kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false \
    --secure-port=0 --root-ca-file="$LAB_DIR/ca.crt" --flex-volume-plugin-dir="$LAB_DIR/flex" -v=2 \
    "${controllers[@]}" "$@"
  # The allocator checks the existing Nodes after /healthz is good, and before this line.
  await controller-manager grep -q 'Caches are synced' "$LAB_DIR/log/controller-manager.log"
}
