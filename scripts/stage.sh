#!/usr/bin/env bash
# Usage: stage.sh BUILD_FOLDER [--emulator] COMMAND...
# Runs a command with a private copy of PostgreSQL that has this build of Akin, and pgTAP. Its
# programs come first on PATH, and AKIN_STAGE is its root. The installed PostgreSQL is not touched.
# --emulator puts the emulators in the place of the CUDA and HIP modules.
set -euo pipefail
umask 022

build=$1
shift
pg_config=$(sed -n 's/^PG_CONFIG:[A-Z]*=//p' "$build/CMakeCache.txt")
bindir=$("$pg_config" --bindir)
libdir=$("$pg_config" --pkglibdir)
sharedir=$("$pg_config" --sharedir)

AKIN_STAGE=$(mktemp -d "${TMPDIR:-/var/tmp}/akin-stage.XXXXXX")
trap 'rm -rf "$AKIN_STAGE"' EXIT
chmod 755 "$AKIN_STAGE"

# PostgreSQL finds its files relative to its programs, so the copy keeps their layout.
for folder in "$bindir" "$libdir" "$sharedir"; do
  mkdir -p "$AKIN_STAGE$folder"
  cp -al "$folder/." "$AKIN_STAGE$folder" 2>/dev/null ||
    cp -a --remove-destination "$folder/." "$AKIN_STAGE$folder"
done
# conda's programs do not: it writes absolute paths into them, with zeros to spare after each.
if [ "$("$AKIN_STAGE$bindir/pg_config" --sharedir)" = "$sharedir" ]; then
  prefix=${bindir%/*} stage=$AKIN_STAGE perl -0777 -pi -e '
    $room = "\0" x length $ENV{stage};
    s/(\Q$ENV{prefix}\E\/(?:bin|lib|share)[\w\/]*)$room\0/$ENV{stage}$1\0/g' \
    "$AKIN_STAGE$bindir"/{postgres,initdb,pg_config}
fi
rm -f "$AKIN_STAGE$bindir"/akin* "$AKIN_STAGE$libdir"/akin* "$AKIN_STAGE$sharedir"/extension/akin*
rm -f "$build/install_manifest.txt" # after "sudo make install", it belongs to root
DESTDIR=$AKIN_STAGE cmake --install "$build" >/dev/null

for control in /usr/share/postgresql/*/extension/pgtap.control; do
  if [ -e "$control" ] && [ ! -e "$AKIN_STAGE$sharedir/extension/pgtap.control" ]; then
    cp "${control%.control}"* "$AKIN_STAGE$sharedir/extension"
  fi
done
if [ "$1" = --emulator ]; then
  install "$build/akin-emulator.so" "$AKIN_STAGE$libdir/akin-cuda.so"
  install "$build/akin-emulator-hip64.so" "$AKIN_STAGE$libdir/akin-hip.so"
  shift
fi

export AKIN_STAGE
PATH=$AKIN_STAGE$bindir:$PATH "$@"
