#!/usr/bin/env bash
# Unpacks the source of the last release from the git history into build/released, once.
set -euo pipefail
cd "$(dirname "$0")/.."

commit=b0241b04a10874a1881909fcd7813ed4768e5d2f # 0.1.0
folder=build/released

[ "$(cat "$folder/commit" 2>/dev/null)" != $commit ] || exit 0
if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
  echo "The upgrade test builds commit $commit, which this copy's history lacks." >&2
  echo "Use a full clone, or run: git fetch --unshallow" >&2
  exit 1
fi
rm -rf "$folder"
mkdir -p "$folder/build" build/ccache
git archive $commit | tar -x -C "$folder"
ln -s ../../ccache "$folder/build/ccache" # what has not changed since is not compiled again
echo $commit >"$folder/commit"
