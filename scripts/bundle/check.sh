#!/usr/bin/env bash
# Usage: check.sh [DEVICE]
# Checks Akin on this host's device: cuda unless another is named, or cpu to rehearse. It needs no
# network and no PostgreSQL, and about 6 GB in TMPDIR. The logs go to OUT, or the current folder.
set -uo pipefail

device=${1:-cuda}
logs=$(realpath "${OUT:-.}")

# A copy that an unprivileged server can read, wherever the archive was unpacked.
root=$(mktemp -d "${TMPDIR:-/var/tmp}/akin-bundle.XXXXXX")
trap 'rm -rf "$root"' EXIT
cp -r "$(dirname "$0")/." "$root"
chmod -R a+rX "$root"
cd "$root" || exit
PATH=$root/bin:$PATH
cluster=(scripts/cluster.sh run jit=off fsync=off dynamic_shared_memory_type=mmap)

table=() failed=0
step() {
  local name=$1 log=$logs/akin-$1.log started=$SECONDS verdict=passed
  echo "Running the $name step" >&2
  "${@:2}" &>"$log" || { verdict="FAILED, see $log" && failed=1 && tail -n 30 "$log" >&2; }
  table+=("| $name | $verdict | $((SECONDS - started)) s |")
}

step conformance env AKIN_REQUIRE_DEVICE="${device%:*}" akin-tests --gtest_brief=1
step sql "${cluster[@]}" test/sql/run.sh "$device"
step benchmark "${cluster[@]}" shared_buffers=1GB max_wal_size=8GB autovacuum=off \
  bench/device/run.sh "$device"

printf '\n| Check on %s | Result | Time |\n|---|---|--:|\n' "$device"
printf '%s\n' "${table[@]}" ""
grep '^|' "$logs/akin-benchmark.log"
exit $failed
