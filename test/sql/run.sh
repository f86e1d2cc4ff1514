#!/usr/bin/env bash
# Usage: run.sh DEVICE...
# Runs the pgTAP files under each akin.device, each in a database of its own on the server that the
# PG* variables name. AKIN_TESTS narrows them by a glob. It needs only psql, as the bundle does.
set -euo pipefail
shopt -s extglob
cd "$(dirname "$0")"

# A row may hold several tests' results, so each column gets a line.
sql() { psql -X -q -At -F $'\n' -v ON_ERROR_STOP=1 "$@"; }

passed=0 failed=0 skipped=0
for device; do
  for file in ${AKIN_TESTS:-*}.test.sql; do
    sql -c 'CREATE DATABASE akin_test'
    started=$SECONDS status=0
    output=$(PGOPTIONS="-c akin.device=$device -c client_min_messages=warning -c jit=off" \
      sql -d akin_test -f support.sql -f "$file" -c 'SELECT * FROM finish()' 2>&1) || status=$?
    sql -c 'DROP DATABASE akin_test WITH (FORCE)'
    skips=$(grep -c '^ok.*# SKIP' <<<"$output" || true)
    oks=$(grep -c '^ok' <<<"$output" || true)
    failures=$(grep -c -E '^not ok|^# Looks like|WARNING' <<<"$output" || true)
    [ "$status" = 0 ] && [ "$oks" -gt 0 ] || failures=$((failures + 1))
    echo "$file on $device: $((oks - skips)) ok, $failures not ok, $((SECONDS - started)) s"
    [ "$failures" = 0 ] || grep -v -E '^ok|^$' <<<"$output" | cut -c 1-400 | head -n 60 || true
    passed=$((passed + oks - skips)) failed=$((failed + failures)) skipped=$((skipped + skips))
  done
done
echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ]
