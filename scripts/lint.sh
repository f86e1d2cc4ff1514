#!/usr/bin/env bash
# Usage: lint.sh BUILD_FOLDER VENV
set -euo pipefail

build=$1 venv=$2
files() { git ls-files -co --exclude-standard "$@"; }

files '*.cpp' '*.h' '*.cu' '*.cuh' | xargs clang-format --dry-run -Werror
files '*.sh' .ci/run | xargs shellcheck
"$venv/bin/ruff" check -q
"$venv/bin/ruff" format -q --check
"$venv/bin/mypy" --no-error-summary bench

# The GPU source is checked as the CUDA emulator and one HIP emulator compile it.
mkdir -p "$build/tidy"
"$venv/bin/python" -c '
import json, sys
json.dump([c for c in json.load(sys.stdin) if "nvcc" not in c["command"].split()[0] and "hip32" not in c["command"]], sys.stdout)
' <"$build/compile_commands.json" >"$build/tidy/compile_commands.json"
files '*.cpp' '*.cu' | xargs -P "$(nproc)" -n 1 clang-tidy -p "$build/tidy" --quiet 2>&1 |
  { grep -v 'warnings\? generated\.$' || true; }
