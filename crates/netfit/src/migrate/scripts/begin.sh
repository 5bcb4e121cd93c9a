# shellcheck shell=sh
set -eu
umask 077
# A lost connection must not end a script halfway.
trap '' HUP PIPE
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:/opt/rke2/bin

fail() {
  echo "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

needs() {
  for program; do has "$program" || fail "$program is not installed"; done
}

has_address() {
  ip -o addr | grep -qF -e " $1/" -e " $1 " || fail "the host that was reached does not have the address $1"
}

has_ipv6_route() {
  [ -n "$(ip -6 route show default)" ] || fail "there is no IPv6 default route, and without one flannel would stop k3s"
}

# A script of a run that was killed may still be at work.
if has flock; then
  exec 9>/run/netfit-migrate.lock
  timeout "$PATIENCE" flock 9 || fail "another script of netfit is still at work on this host"
fi
