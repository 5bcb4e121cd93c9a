# shellcheck shell=sh
# $BACKUPS/original has each file as it was before the migration, and $BACKUPS/previous as before its last edit.
mkdir -p "$BACKUPS"
NEW=$BACKUPS/new

# copy_into FOLDER PATH: an empty copy stands for a file that is not there.
copy_into() {
  mkdir -p "$1${2%/*}"
  if [ -e "$2" ]; then cp -pL "$2" "$BACKUPS/copy"; else : >"$BACKUPS/copy"; fi
  mv "$BACKUPS/copy" "$1$2"
}

keep() {
  [ -e "$BACKUPS/original$1" ] || copy_into "$BACKUPS/original" "$1"
  copy_into "$BACKUPS/previous" "$1"
}

# unchanged PATH CHECKSUM
unchanged() {
  if [ -e "$1" ]; then found=$(cksum <"$1"); else found=none; fi
  [ "$found" = "$2" ] || fail "$1 has changed since it was read"
}

# put PATH: gives the file the content of $NEW in one step. No program reads a name that starts with a dot.
put() {
  keep "$1"
  mkdir -p "${1%/*}"
  real=$(readlink -f "$1")
  next=${real%/*}/.netfit-new
  rm -f "$next"
  [ ! -e "$real" ] || cp -p "$real" "$next"
  cat "$NEW" >"$next"
  sync "$next"
  mv "$next" "$real"
  rm "$NEW"
}

drop() {
  keep "$1"
  rm -f "$1"
}
