# shellcheck shell=bash
# Container images, made from programs of the machine since the lab reaches no registry.

# lab.local/busybox:1, which is both the pause image and the only workload.
make_image() {
  local root=$LAB_DIR/images/busybox/root applet
  mkdir -p "$root/"{bin,tmp}
  cp "$(command -v busybox)" "$root/bin/"
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "$root/bin/$applet"; done
  pack_image busybox /bin lab.local/busybox:1
}

# make_system_image [TAG...]: lab.local/system:1, which holds only links to what `share_programs` mounts.
make_system_image() {
  local root=$LAB_DIR/images/system/root folder
  mkdir -p "$root/"{tmp,run,var} "$LAB_DIR/opt"
  for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$root/$folder"; done
  cp "$HERE/workload/client" "$LAB_DIR/opt/"
  pack_image system /usr/local/bin:/usr/sbin:/usr/bin lab.local/system:1 "$@"
}

# add_image PROGRAM TAG: the program as the entrypoint, its libraries, and nothing else.
add_image() {
  local name=${1##*/} file
  local root=$LAB_DIR/images/$name/root
  install -D "$1" "$root/bin/$name"
  for file in $(ldd "$1" | grep -o '/[^ ]*'); do install -D "$file" "$root$file"; done
  entrypoint=$name pack_image "$name" /bin "$2"
  import_image "$LAB_DIR/images/$name.tar"
}

import_image() {
  local record
  for record in "$LAB_DIR"/pid/node[1-9]; do
    await "${record##*/}" on "${record##*/}" ctr -n k8s.io images import "$1"
  done
}

# pack_image NAME PATH TAG...: makes images/NAME.tar, which every node imports, from the files in images/NAME/root.
pack_image() {
  local image=$LAB_DIR/images/$1 digest
  tar -C "$image/root" -cf "$image/layer.tar" .
  digest=$(sha256sum <"$image/layer.tar" | cut -c-64)
  jq -n --arg architecture "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')" --arg layer "sha256:$digest" \
    --arg path "PATH=$2" --arg entrypoint "${entrypoint:-}" '{
    $architecture, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
    config: {Env: [$path], Entrypoint: [$entrypoint | select(. != "")],
      Cmd: ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]}}' >"$image/config.json"
  jq -n '[{Config: "config.json", RepoTags: $ARGS.positional, Layers: ["layer.tar"]}]' --args "${@:3}" >"$image/manifest.json"
  tar -C "$image" -cf "$image.tar" manifest.json config.json layer.tar
}
