#!/usr/bin/env bash
# Usage: packages.sh DEB_FOLDER ZIP
# Under stage.sh, installs Akin from the Debian packages, from the PGXN archive and from a clone. Each
# time it deletes the source, runs Akin, and uninstalls it.
set -euo pipefail

debs=$1 zip=$2 repository=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
printf '>a\nMKWVTFISLL\n>b\nWWWW\n' >"$work/p.fasta"

uninstall() {
  make -s -C "$repository" uninstall DESTDIR="$AKIN_STAGE"
  rm -rf "$AKIN_STAGE"/usr/bin/akin-load "$AKIN_STAGE"/usr/share/doc
  ! find "$AKIN_STAGE" -mindepth 1 -name 'akin*' | grep .
}

main_job() {
  psql -Xq -c 'CREATE EXTENSION akin'
  akin-load --create --alphabet=aa --table=p "$1" | grep 'Loaded 2 rows'
  psql -XqAt -v ON_ERROR_STOP=1 <<'SQL' | grep -A 9 'Index: t_v' | grep 'Device: cpu (.*thread'
CREATE TABLE t AS SELECT id, ARRAY[id, 0, 1]::vec AS v FROM generate_series(1, 50000) id;
CREATE INDEX t_v ON t USING akin (v);
EXPLAIN ANALYZE SELECT id FROM t ORDER BY v <-> '[7,0,0]' LIMIT 1;
SQL
  [ "$(psql -XAtc "SELECT id FROM t ORDER BY v <-> '[7,0,0]' LIMIT 1")" = 7 ]
}
export -f main_job

try() {
  echo "Installed from $1:"
  # shellcheck disable=SC2016
  PATH=$PATH:$AKIN_STAGE/usr/bin scripts/cluster.sh run bash -eo pipefail -c 'main_job "$0"' "$work/p.fasta"
  uninstall
}

from_source() {
  make -s -C "$work/$1" install DESTDIR="$AKIN_STAGE" >/dev/null
  rm -rf "${work:?}/$1"
}

uninstall
base=$(echo "$debs"/postgresql-*-akin_*.deb)
if dpkg-deb -f "$base" Depends | grep -E 'hip|vulkan|cuda'; then exit 1; fi
dpkg-deb -x "$base" "$AKIN_STAGE"
dpkg-deb -x "$debs"/akin-load_*.deb "$AKIN_STAGE"
try "the Debian packages"

unzip -q "$zip" -d "$work"
from_source "$(basename "$zip" .zip)"
try "the PGXN archive"

git clone -q "file://$repository" "$work/clone"
from_source clone
try "a clone"
