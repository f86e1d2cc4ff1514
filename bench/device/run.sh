#!/usr/bin/env bash
# Usage: run.sh DEVICE SLICES
# Times jobs on a device, and on the CPU beside it, with only psql and pgbench. A slice is 10,000
# vectors of 768 dimensions and a million residues. PyTorch joins in if python3 has it.
set -euo pipefail
cd "$(dirname "$0")"

slices=$2
rows=$((slices * 10000))

sql() { psql -X -q -At -v ON_ERROR_STOP=1 "$@"; }

# Prints the queries a second of a pgbench script.
rate() {
  pgbench -n -M prepared -T 5 -c "$2" -j "$(($2 < 8 ? $2 : 8))" -f "$1" |
    sed -n 's/^tps = \([0-9.]*\).*/\1/p'
}

# Prints a query's milliseconds, and then its result.
timed() { sql -c '\timing on' -c "$1" | tac | sed 's/^Time: \([0-9.]*\).*/\1/'; }

row() { echo "| $1 | $device | $2 |"; }

sql -f tables.sql
seq 0 $((slices - 1)) | xargs -P "$(nproc)" -I {} psql -X -q -v ON_ERROR_STOP=1 -v slice={} -f slice.sql
sql -c 'CREATE INDEX ON proteins USING akin (s)' -c 'ANALYZE proteins' &
sql -c 'CREATE INDEX vectors_v ON vectors USING akin (v)' -c 'ANALYZE vectors'
wait $!

nearest='SELECT id FROM vectors ORDER BY v <-> (SELECT v FROM pool WHERE id = 201) LIMIT 10'
expected=$(sql -c 'SET akin.enable_search = off' -c "$nearest")
best='SELECT sw_score((SELECT substring(a, 1, 60) FROM pair), s) AS d FROM proteins ORDER BY d DESC LIMIT 50'
expected_best=$(sql -c 'SET akin.enable_search = off' -c "$best")
residues=$(sql -c 'SELECT sum(length(s)) FROM proteins')

declare -A results jobs=()
if [ "$slices" -le 100 ]; then
  sql -c "CREATE UNLOGGED TABLE tenth AS SELECT * FROM vectors WHERE id < $((rows / 10))" -c 'ANALYZE tenth'
  jobs=(
    ["top-10 join of $((rows / 100)) queries"]="SELECT sum(n.id) FROM (SELECT v * 0.5 AS v FROM tenth WHERE id % 10 = 0) q,
       LATERAL (SELECT id FROM vectors ORDER BY v <-> q.v LIMIT 10) n"
    ["k-means of $((rows / 10)) rows, k = 256"]="SELECT md5(kmeans(v, 256, '{\"max_iterations\": 25}')::text) FROM tenth"
    ["DBSCAN of $((rows / 10)) rows"]='SELECT sum(label) FROM (SELECT dbscan(v, 14.4, 5) OVER () AS label FROM tenth) labels'
    ["a matrix of $((rows / 200)) rows"]="SELECT (distance_matrix(ARRAY(SELECT v FROM tenth WHERE id % 20 = 0 ORDER BY id)))[9][99]"
  )
fi

echo "| Measure, with $rows vectors and $residues residues | Device | Figure |"
echo "|---|---|--:|"
for device in $(printf '%s\n' "$1" cpu | uniq); do
  export PGOPTIONS="-c akin.device=$device"
  bytes=$(sql -c "SELECT akin_prewarm('vectors_v')")
  [ "$(sql -c "$nearest")" = "$expected" ] || { row "the rows of a sequential scan" NO && exit 1; }
  plans=$(for _ in {1..21}; do echo "EXPLAIN ANALYZE $nearest;"; done | sql)
  kernel_ms=$(sed -n 's/.*Kernel Time: \([0-9.]*\).*/\1/p' <<<"$plans" | sort -n | sed -n 11p)
  row name "$(sed -n 's/.*Device: [^ ]* (\(.*\))/\1/p' <<<"$plans" | tail -n 1)"
  row "top-10" "$(rate nearest.pgbench 1 | awk '{ printf "%.3f ms", 1000 / $1 }')"
  row "its scan" "$(awk "BEGIN { printf \"%.3f ms, %.0f GB/s\", $kernel_ms, $bytes / $kernel_ms / 1e6 }")"
  row "with 32 clients" "$(rate nearest.pgbench 32 | awk '{ printf "%.0f queries/s", $1 }')"

  for job in "${!jobs[@]}"; do
    { read -r ms && read -r result; } < <(timed "${jobs[$job]}")
    [ "${results[$job]:=$result}" = "$result" ] || { row "$job, the same on both" NO && exit 1; }
    row "$job" "$ms ms"
  done

  [ "$(sql -c "$best")" = "$expected_best" ] || { row "the scores of single calls" NO && exit 1; }
  row "protein search, query of 1,000" "$(rate homologs.pgbench 1 | awk -v residues="$residues" \
    '{ printf "%.0f GCUPS", $1 * 1000 * residues / 1e9 }')"
  row "one pair of 5,000" "$(rate pair.pgbench 1 | awk '{ printf "%.3f ms", 1000 / $1 }')"
done

if [ "$slices" -le 100 ] && python3 -c 'import torch' 2>/dev/null; then
  # PyTorch calls AMD's GPUs cuda too.
  python3 -B torch_peer.py "$([[ $1 = cuda* || $1 = hip* ]] && echo cuda || echo cpu)" "$rows"
fi
