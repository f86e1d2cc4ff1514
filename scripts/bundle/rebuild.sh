#!/usr/bin/env bash
# Usage: rebuild.sh [CMAKE_FLAG]...
# Rebuilds the bundle's CUDA module from source/kernels, for this host's first card. It needs nvcc
# and CMake. The rest of Akin is not rebuilt, so the kernels' arguments must stay as they are.
set -euo pipefail
cd "$(dirname "$0")"

capability=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader)
cmake -S source -B source/build --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_CUDA_ARCHITECTURES="${capability/./}-real" -DPG_PKGLIBDIR="$(echo "$PWD"/usr/lib/postgresql/*/lib)" "$@"
cmake --build source/build --target install
