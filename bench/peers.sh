#!/usr/bin/env bash
# Usage: peers.sh COMMAND...
# Runs a command with the peers at their best. FAISS brings an OpenBLAS that does not know recent
# processors, and is up to four times slower unless it is told which kernels to use.
set -euo pipefail

unset OPENBLAS_L2_SIZE OPENBLAS_CORETYPE
if grep -q avx512bw /proc/cpuinfo; then
  export OPENBLAS_CORETYPE=SkylakeX
elif grep -q avx2 /proc/cpuinfo; then
  export OPENBLAS_CORETYPE=Haswell
fi
exec "$@"
