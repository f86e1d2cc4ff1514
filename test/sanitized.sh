#!/usr/bin/env bash
# Usage: sanitized.sh PLAIN_BUILD ADDRESS_BUILD THREAD_BUILD
# Runs the suites with everything under ASan and UBSan, then with the engine under TSan. The GPU
# emulators switch stacks behind the sanitizers' backs, so the tests that use them are left out.
set -euo pipefail

plain=$1 address=$2 thread=$3
on_cpu='-*/emulator*:*/cuda:*/hip:*/vulkan:*Gpu*'
# shellcheck disable=SC2016
suites='scripts/cluster.sh run fsync=off test/sql/run.sh "$0" && /usr/bin/python3 -B -m pytest -q \
  -p no:cacheprovider -n auto test/server --ignore=test/server/clients --ignore=test/server/upgrade \
  -k "not gpu and not driver and not device"'
export AKIN_SANITIZED=yes

test/unit/run.sh "$address" "$on_cpu"
# PostgreSQL itself is not instrumented, and frees little before it exits.
scripts/stage.sh "$address" env ASAN_OPTIONS=detect_leaks=0 \
  LD_PRELOAD="$(c++ -print-file-name=libasan.so)" bash -c "$suites" auto

export TSAN_OPTIONS=halt_on_error=1
test/unit/run.sh "$thread" "$on_cpu:*/scalar:*/SSE4" # wider lanes use the same threads
# shellcheck disable=SC2016
scripts/stage.sh "$plain" bash -c 'find "$AKIN_STAGE" -name akin-engine -exec install "$0" {} \; && "$@"' \
  "$thread/akin-engine" bash -c "$suites" cpu
