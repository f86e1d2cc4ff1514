#!/usr/bin/env bash
# Usage: run.sh BUILD_FOLDER GTEST_FILTER
# Runs the unit tests, a share on each core.
set -euo pipefail

cores=$(nproc)
seq 0 $((cores - 1)) | xargs -P 0 -I {} env GTEST_TOTAL_SHARDS="$cores" GTEST_SHARD_INDEX={} \
  "$1/akin-tests" --gtest_brief=1 --gtest_filter="$2"
