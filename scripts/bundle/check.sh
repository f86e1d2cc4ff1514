#!/usr/bin/env bash
# Usage: check.sh [DEVICE [STEP]...]
# Checks Akin on this host's device: cuda unless another is named, or cpu to rehearse. It needs no
# network and no PostgreSQL. The steps run in order until one fails, each for under eight minutes:
#
#   verdict    the self-test and the conformance tests
#   sanitizer  compute-sanitizer's memcheck and racecheck, on the self-test (CUDA only)
#   sql        the SQL tests
#   benchmark  a million vectors, beside PyTorch; benchmark:search,join runs only those parts
#   ncu        Nsight Compute on the hot kernels (CUDA only)
#   tuning     a sweep of the tuning parameters (only if named)
#   large      top-10 among ten million vectors, in 60 GB of /dev/shm or TMPDIR (only if named)
#
# ROWS sets the size of the data. The logs go to OUT, or the current folder.
set -euo pipefail

step_seconds=470
device=${1:-cuda} steps=${*:2}
if [ -z "$steps" ]; then
  steps='verdict sql benchmark'
  [[ $device != cuda* ]] || steps='verdict sanitizer sql benchmark ncu'
fi
logs=$(realpath "${OUT:-.}")

# A copy that an unprivileged server can read, wherever the archive was unpacked.
root=$(mktemp -d "${TMPDIR:-/var/tmp}/akin-bundle.XXXXXX")
trap 'rm -rf "$root"' EXIT
cp -r "$(dirname "$0")/." "$root"
chmod -R a+rX "$root"
cd "$root"
PATH=$root/bin:$PATH

# Drivers may need a newer C++ runtime than ours, so ours serves only where the host's is too old.
if LD_LIBRARY_PATH=lib ldd usr/lib/postgresql/*/lib/akin{.so,-engine,-tests} lib/*.so* 2>&1 |
  grep 'not found' >/dev/null; then
  mv lib/runtime/* lib
fi

for step in $steps; do
  printf '\n## %s on %s\n\n' "$step" "$device"
  started=$SECONDS
  # In the background, so that an interrupt can be passed on to timeout's process group.
  timeout -k 5 $step_seconds ./step.sh "$device" "$step" &> >(tee "$logs/akin-${step%%:*}.log") &
  trap 'kill $!; wait $!' INT TERM
  if ! wait $!; then
    printf '\n%s FAILED after %d s\n' "$step" $((SECONDS - started))
    exit 1
  fi
  printf '\n%s passed in %d s\n' "$step" $((SECONDS - started))
done
