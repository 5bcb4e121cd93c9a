# shellcheck shell=sh
# show PATH...: what is there and is no regular file is shown as an empty one.
show() {
  for path; do
    if [ -f "$path" ]; then
      echo "netfit-file $(cksum <"$path") $path"
      od -An -v -tx1 <"$path" | tr -d ' \n' | fold -w 120
      echo
    elif [ -L "$path" ]; then
      echo "netfit-file 0 0 $path"
    fi
  done
}

# show_kept FOLDER: each backup, and the file that it was made of.
show_kept() {
  find "$1" -type f | while read -r kept; do show "$kept" "${kept#"$1"}"; done
}
