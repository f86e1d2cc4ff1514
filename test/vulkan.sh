#!/usr/bin/env bash
# Usage: vulkan.sh BUILD_FOLDER
# Runs the conformance suite and the SQL tests on lavapipe under the validation layer, with subgroups
# of 4, 8 and 16. Only alignment depends on their size, so the other SQL tests run at one.
set -euo pipefail

build=$1
driver=$(compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json' | head -n 1 || true)
if grep -q -i -E '^AKIN_VULKAN:BOOL=(OFF|0|NO|FALSE)$' "$build/CMakeCache.txt"; then
  echo "Skipping the Vulkan tests, since AKIN_VULKAN is off."
  exit 0
elif [ ! -e "$build/akin-vulkan.so" ] || [ -z "$driver" ]; then
  echo "The Vulkan module was not built, or lavapipe is missing. -DAKIN_VULKAN=OFF skips these tests." >&2
  exit 1
fi

# The layer writes to the standard output of the tests, and of the server.
export VK_ICD_FILENAMES=$driver VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
export VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
export MESA_SHADER_CACHE_DISABLE=true
compgen -G '/usr/share/vulkan/explicit_layer.d/*validation*.json' >/dev/null

output=$(mktemp)
trap 'rm -f "$output"' EXIT
for width in 128 256 512; do
  echo "Vulkan, with subgroups of $((width / 32))"
  export LP_NATIVE_VECTOR_WIDTH=$width
  AKIN_REQUIRE_DEVICE=vulkan "$build/akin-tests" --gtest_brief=1 --gtest_filter='*/vulkan' | tee -a "$output"
  tests=$([ $width = 256 ] && echo "${AKIN_TESTS:-*}" || echo alignment)
  # shellcheck disable=SC2016  # the cluster's own PGHOST
  AKIN_TESTS=$tests scripts/stage.sh "$build" scripts/cluster.sh run fsync=off \
    sh -c 'test/sql/run.sh vulkan && ! grep Validation "$PGHOST/log"'
done
! grep -q Validation "$output"
