#!/usr/bin/env bash
# Usage: lint.sh BUILD_FOLDER VENV
set -euo pipefail

build=$1 venv=$2
files() { git ls-files -co --exclude-standard "$@"; }

files '*.cpp' '*.h' '*.cu' '*.cuh' | xargs clang-format-22 --dry-run -Werror
files '*.sh' .ci/run | xargs shellcheck
"$venv/bin/ruff" check -q
"$venv/bin/ruff" format -q --check
"$venv/bin/mypy" --no-error-summary bench scripts

mkdir -p "$build/tidy"
"$venv/bin/python" scripts/tidy_commands.py <"$build/compile_commands.json" >"$build/tidy/compile_commands.json"
files '*.cpp' '*.cu' | xargs -P "$(nproc)" -n 1 clang-tidy-22 -p "$build/tidy" --quiet 2>&1 |
  { grep -v 'warnings\? generated\.$' || true; }
