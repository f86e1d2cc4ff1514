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

create() {
  local folder=$1 setting
  shift
  [ "$(id -u)" != 0 ] || chown nobody "$folder"
  as_owner initdb -D "$folder/data" -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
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
