#!/usr/bin/env bash
# Usage: conda-env.sh NAME PACKAGE...
# Installs packages of conda-forge in build/conda-NAME, once, and prints that folder's path.
set -euo pipefail

prefix=$(cd "$(dirname "$0")/.." && pwd)/build/conda-$1
if [ ! -d "$prefix/bin" ]; then
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "$2 comes from conda-forge: install micromamba, mamba or conda first." >&2
    exit 1
  fi
  "$conda" create -y -q -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2
fi
echo "$prefix"
