#!/usr/bin/env bash
# Usage: conda-postgres.sh MAJOR [PACKAGE]...
# Installs conda-forge's PostgreSQL under build/, once, and prints the path of its pg_config.
set -euo pipefail

prefix=$(cd "$(dirname "$0")/.." && pwd)/build/conda-$(IFS=- && echo "$*")
if [ ! -x "$prefix/bin/pg_config" ]; then
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "PostgreSQL $1 comes from conda-forge: install micromamba, mamba or conda first." >&2
    exit 1
  fi
  "$conda" create -y -q -p "$prefix" --override-channels -c conda-forge "postgresql=$1" "${@:2}" >&2
fi
echo "$prefix/bin/pg_config"
