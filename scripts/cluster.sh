#!/usr/bin/env bash
# Throwaway clusters of the PostgreSQL that is first on PATH. They listen only on a socket in their
# own folder. PostgreSQL refuses to run as root, so root's clusters belong to nobody.
#
#   cluster.sh run [SETTING=VALUE]... COMMAND...   runs the command with PG* set for a new cluster
#   cluster.sh create FOLDER [SETTING=VALUE]...    makes a cluster in FOLDER/data, without starting it
#   cluster.sh as-owner COMMAND...                 runs a command as the owner of the clusters
set -euo pipefail

as_owner() {
  if [ "$(id -u)" = 0 ]; then
    (cd / && setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@")
  else
    "$@"
  fi
}

initialize() {
  [ "$(id -u)" != 0 ] || chown nobody "$1"
  as_owner initdb -D "$1/data" -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
}

# Copying a cluster is several times faster than initdb, so each of stage.sh's copies of PostgreSQL
# keeps a template for each initdb that is used with it.
copy_template() {
  local template
  template=$AKIN_STAGE/template-$(command -v initdb | cksum | cut -d' ' -f1)
  (
    flock 9
    [ ! -e "$template/complete" ] || exit 0
    rm -rf "$template"
    mkdir -m 755 "$template"
    initialize "$template"
    touch "$template/complete"
  ) 9>"$template.lock"
  [ "$(id -u)" != 0 ] || chown nobody "$1"
  cp -a "$template/data" "$1/data"
}

create() {
  local folder=$1 setting
  shift
  if [ -d "${AKIN_STAGE:-}" ]; then copy_template "$folder"; else initialize "$folder"; fi
  for setting in listen_addresses= "unix_socket_directories=$folder" "$@"; do
    echo "${setting%%=*} = '${setting#*=}'"
  done >>"$folder/data/postgresql.conf"
}

run() {
  local settings=()
  while [[ $1 == *=* ]]; do
    settings+=("$1")
    shift
  done
  unset "${!PG@}" # nothing may lead a client to another server
  PGHOST=$(mktemp -d "${TMPDIR:-/var/tmp}/akin-cluster.XXXXXX")
  export PGHOST PGUSER=postgres PGDATABASE=postgres
  trap 'as_owner pg_ctl -D "$PGHOST/data" -m immediate stop &>/dev/null || true; rm -rf "$PGHOST"' EXIT
  create "$PGHOST" "${settings[@]}"
  if ! { as_owner pg_ctl -D "$PGHOST/data" -l "$PGHOST/log" start >/dev/null && "$@"; }; then
    echo "The end of the server's log:" >&2
    tail -n 15 "$PGHOST/log" | cut -c 1-200 >&2
    return 1
  fi
}

case ${1:-} in
  run) run "${@:2}" ;;
  create) create "${@:2}" ;;
  as-owner) as_owner "${@:2}" ;;
  *) sed -n '2,7s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
