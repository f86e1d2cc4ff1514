#!/usr/bin/env bash
# Usage: check.sh [DEVICE [STEP]...]
# Checks Akin on this host's device: cuda unless another is named, or cpu to rehearse. The steps are
# conformance, sql, tuning and benchmark, which run by default and need about 6 GB in TMPDIR; and
# large, the benchmark at ten times the size, which needs 55 GB. SLICES=2 makes the data tiny.
# It needs no network and no PostgreSQL. The logs go to OUT, or the current folder.
set -uo pipefail

device=${1:-cuda} steps=${*:2}
steps=${steps:-conformance sql tuning benchmark}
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

api=${device%:*}
for name in $steps; do
  case $name in
    conformance)
      step conformance env AKIN_REQUIRE_DEVICE="$api" akin-tests --gtest_brief=1 --gtest_filter='-*[eE]mulator*'
      ;;
    sql) step sql "${cluster[@]}" test/sql/run.sh "$device" ;;
    tuning)
      [ "$api" = cpu ] ||
        step tuning akin-tune "$root"/usr/lib/postgresql/*/lib/"akin-$api.so" $((${SLICES:-100} * 10000))
      ;;
    benchmark | large)
      step "$name" "${cluster[@]}" shared_buffers=1GB max_wal_size=8GB autovacuum=off \
        maintenance_work_mem=1GB bench/device/run.sh "$device" "${SLICES:-$([ "$name" = large ] && echo 1000 || echo 100)}"
      ;;
    *) echo "There is no step $name." >&2 && exit 2 ;;
  esac
done

printf '\n| Check on %s | Result | Time |\n|---|---|--:|\n' "$device"
printf '%s\n' "${table[@]}"
for name in $steps; do
  echo
  grep -s -E '^\||^Copy' "$logs/akin-$name.log"
done | cat -s
exit $failed
