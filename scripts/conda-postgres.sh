#!/usr/bin/env bash
# Usage: conda-postgres.sh MAJOR [PACKAGE]...
# Installs conda-forge's PostgreSQL under build/, once, and prints the path of its pg_config.
set -euo pipefail

prefix=$("$(dirname "$0")/conda-env.sh" "$(IFS=- && echo "$*")" "postgresql=$1" "${@:2}")
echo "$prefix/bin/pg_config"
