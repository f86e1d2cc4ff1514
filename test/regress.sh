#!/usr/bin/env bash
# Runs pg_regress against the server that the PG* variables name. Its results stay in build/regress.
set -euo pipefail
cd "$(dirname "$0")/.."

pg_config=${AKIN_STAGE:+pg_config}
pg_config=${pg_config:-${PG_CONFIG:-pg_config}}
output=build/regress
mkdir -p $output
"$(dirname "$("$pg_config" --pgxs)")/../test/regress/pg_regress" --bindir="$("$pg_config" --bindir)" \
  --outputdir=$output --dbname=akin_regression --load-extension=akin vec search ||
  { cat $output/regression.diffs && exit 1; }
