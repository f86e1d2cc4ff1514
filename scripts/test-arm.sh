#!/usr/bin/env bash
# Runs the kernels' unit tests for 64-bit Arm under QEMU. Its arguments go to GoogleTest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/deps.sh build test arm
# Only Highway's headers may come from the host.
mkdir -p build/arm/include
ln -sfn /usr/include/hwy build/arm/include/hwy
cmake -S . -B build/arm -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DHIGHWAY_HEADERS="$PWD/build/arm/include" \
  -DAKIN_CUDA=OFF -DAKIN_TESTS=ON
cmake --build build/arm --target akin-tests
qemu-aarch64 -L /usr/aarch64-linux-gnu build/arm/akin-tests --gtest_brief=1 --gtest_filter='*NEON*' "$@"
