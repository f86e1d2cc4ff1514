#!/usr/bin/env bash
# Usage: step.sh DEVICE STEP[:PART,...]
# One step of check.sh, which describes them. It runs in the bundle's root.
set -euo pipefail

device=$1 api=${1%:*}
IFS=':,' read -r -a words <<<"$2"
step=${words[0]} parts=("${words[@]:1}")
module=$(echo "$PWD"/usr/lib/postgresql/*/lib)/akin-$api.so
cluster=(scripts/cluster.sh run jit=off fsync=off dynamic_shared_memory_type=mmap)
export AKIN_REQUIRE_DEVICE=$api

# Each instruction set of the CPU has its own name.
if [ "$api" = cpu ]; then
  suites='*Conformance*' back_end='*:-*/emulator*:*/cuda:*/hip:*/vulkan'
else
  suites='*' back_end=/$api
fi
self_test=(akin-tests --gtest_brief=1 "--gtest_filter=*PassesTheSelfTest$back_end")

# Runs the lines of its input, $1 at a time. Each shows a summary, or the end of its output if
# it fails, after which no more start.
run_lines() {
  # shellcheck disable=SC2016
  xargs -d '\n' -P "$1" -n 1 bash -c '
    if output=$(eval "$0" 2>&1); then grep -E "PASSED|SUMMARY| ok, " <<<"$output"; exit; fi
    printf "%s\n%s\n" "$0" "$(tail -n 60 <<<"$output")"
    exit 255'
}

step_verdict() {
  local shards shard
  shards=$(nproc)
  "${self_test[@]}" | tail -n 20
  for ((shard = 0; shard < shards; ++shard)); do
    echo "GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX=$shard akin-tests --gtest_brief=1" \
      "--gtest_filter='$suites$back_end'"
  done | run_lines "$shards"
}

step_sanitizer() {
  local tool
  for tool in memcheck racecheck; do
    echo "compute-sanitizer --tool $tool --target-processes all --error-exitcode 1 --print-limit 5" \
      "${self_test[*]@Q}"
  done | run_lines 2
}

# Each file gets a server of its own.
step_sql() {
  local file
  for file in test/sql/*.test.sql; do
    file=$(basename "$file" .test.sql)
    echo "AKIN_TESTS=$file ${cluster[*]} test/sql/run.sh $device"
  done | run_lines "$(nproc)"
}

# Runs the benchmark on $1 rows, with its cluster in memory if there is room.
benchmark() {
  local table_kb=$(($1 * 4)) memory_kb
  # The index and its temporary files take half as much as the table.
  if (($(df --output=avail /dev/shm | tail -n 1) > table_kb * 3 / 2)); then export TMPDIR=/dev/shm; fi
  memory_kb=$(awk '$1 == "MemTotal:" { print $2 }' /proc/meminfo)
  "${cluster[@]}" autovacuum=off work_mem=64MB "shared_buffers=$((memory_kb / 16))kB" \
    "maintenance_work_mem=$((memory_kb / 6))kB" "max_parallel_workers=$(nproc)" \
    "max_parallel_maintenance_workers=$(nproc)" session_preload_libraries=akin \
    bench/device/run.sh "$device" "$@"
}

step_benchmark() { benchmark "${ROWS:-1000000}" "${parts[@]}"; }
step_large() { benchmark "${ROWS:-10000000}" "${parts[@]:-search}"; }
step_tuning() { akin-tune "$module" "${ROWS:-1000000}"; }

# The sweep starts with the default settings, and is stopped after about as many launches as those
# take. That leaves ncu's exit status meaningless, so the table says whether it worked.
step_ncu() {
  ncu --clock-control none --target-processes all --launch-count 120 --kill yes --csv \
    --print-units base --log-file ncu.csv --metrics "$(awk -v list=1 -f ncu_table.awk)" \
    akin-tune "$module" "${ROWS:-1000000}" >/dev/null || true
  awk -f ncu_table.awk ncu.csv || { tail -n 20 ncu.csv && false; }
}

declare -F "step_$step" >/dev/null || { echo "There is no step $step." && exit 2; }
"step_$step"
