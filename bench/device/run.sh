#!/usr/bin/env bash
# Usage: run.sh DEVICE ROWS [PART]...
# Times jobs on a device with only psql and pgbench, checks their results, and prints a table. The
# parts are search, join, kmeans, dbscan and proteins; all run by default. The data is synthetic:
# ROWS vectors of 768 dimensions, and 180 residues for each. PyTorch joins in if python3 has it,
# unless TORCH=0, and the CPU if CPU=1.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")"

device=$1 rows=$2 parts=${*:3}
parts=${parts:-search join kmeans dbscan proteins}
cores=$(nproc)
# The join asks this many queries, and the lighter clustering jobs take them as their rows.
queries=$((rows < 1000000 ? rows / 10 : 100000))
# These queries are checked against the plain plan, which takes a pass over the table for each.
checked=(-1 -2 $((-queries / 20)) $((-queries / 10)))

wants() { [[ " $parts " =~ \ ($1)\  ]]; }
sql() { psql -X -q -At -v ON_ERROR_STOP=1 "$@"; }
on_cpu() { PGOPTIONS='-c akin.device=cpu' sql "$@"; }
row() { echo "| $1 | $device | $2 |"; }
calculate() { awk "BEGIN { printf \"$1\", $2 }"; }

# Runs each line of its input in a session of its own.
in_parallel() { xargs -d '\n' -P "$cores" -n 1 psql -X -q -v ON_ERROR_STOP=1 -c; }

# Divides the numbers from $1 to $2 among the cores, and prints the format $3 with each range.
for_ranges() {
  local count=$(($2 - $1 + 1)) i
  for ((i = 0; i < cores; ++i)); do
    # shellcheck disable=SC2059
    printf "$3\n" $(($1 + count * i / cores)) $(($1 + count * (i + 1) / cores - 1))
  done
}

# Runs a command that prepares data, and prints its time.
prepare() {
  local started=$EPOCHREALTIME
  "${@:2}"
  echo "| $1 | | $(calculate '%.1f s' "$EPOCHREALTIME - $started") |"
}

# Fails unless the result $2 is $3.
check() {
  [ -n "$2" ] && [ "$2" = "$3" ] && return
  row "$1" "WRONG: $2 for $3"
  return 1
}

# Prints the runs a second of a pgbench script, for $2 clients.
rate() {
  pgbench -n -M prepared -T 2 -c "$2" -j $(($2 < 8 ? $2 : 8)) -f - <<<"$1" |
    sed -n 's/^tps = \([0-9.]*\).*/\1/p'
}

# Prints the mean time of a few runs of a query.
latency() { pgbench -n -t 5 -f - <<<"$1" | sed -n 's/^latency average = //p'; }

# Prints the time of a query, and sets `result`.
timed() {
  local output
  output=$(sql -c '\timing on' -c "$2")
  result=${output%%$'\n'*}
  row "$1" "$(sed -n 's/^Time: \([0-9]*\).*/\1 ms/p' <<<"$output")"
}

# The ids of a query's ten nearest rows by the operator $1.
nearest() { echo "SELECT id FROM vectors ORDER BY v $1 (SELECT v FROM queries WHERE id = $2) LIMIT 10"; }
expected() { sql -c "SELECT unnest(ids) FROM expected WHERE operator = '$1' AND query = $2"; }

make_vectors() {
  sql -f vectors.sql
  sql -c "SELECT format('CALL fill_pool(%s)', level) FROM levels ORDER BY level DESC" | in_parallel
  sql -c 'ANALYZE pool'
  for_ranges $((-queries)) -1 'INSERT INTO queries SELECT * FROM generate(%d, %d)' | in_parallel
  if wants 'search|join|kmeans'; then
    for_ranges 0 $((rows - 1)) 'INSERT INTO vectors SELECT * FROM generate(%d, %d)' | in_parallel
  fi
  sql -c 'VACUUM ANALYZE queries' -c 'ANALYZE vectors (id)'
}

# The plain plan runs meanwhile, on the cores that the build leaves idle at first.
index_vectors() {
  local operator query
  sql -c 'CREATE TABLE expected (operator text, query int, ids int[])'
  for operator in '<->' '<=>'; do
    for query in "${checked[@]}"; do
      echo "SET akin.enable_search = off;" \
        "INSERT INTO expected VALUES ('$operator', $query, ARRAY($(nearest "$operator" "$query")))"
    done
  done | in_parallel &
  sql -c 'CREATE INDEX vectors_v ON vectors USING akin (v)'
  wait $!
}

make_proteins() {
  sql -f proteins.sql
  for_ranges 1 $((rows / 2)) 'CALL fill_proteins(%d, %d)' | in_parallel
  sql -c 'CREATE INDEX proteins_s ON proteins USING akin (s)' -c 'ANALYZE proteins'
}

time_search() {
  local metric operator query script plans
  for metric in 'L2 <->' 'cosine <=>'; do
    read -r metric operator <<<"$metric"
    for query in "${checked[@]}"; do
      check "top-10 by $metric" "$(sql -c "$(nearest "$operator" "$query")" | xargs)" \
        "$(expected "$operator" "$query" | xargs)"
    done
    # Few enough queries that the rows which they fetch are soon in shared buffers.
    script="\\set query random(-200, -1)"$'\n'$(nearest "$operator" :query)
    row "top-10 by $metric, 32 clients" "$(calculate '%.0f queries/s' "$(rate "$script" 32)")"
    row "top-10 by $metric, one client" "$(calculate '%.3f ms' "1000 / $(rate "$script" 1)")"
    plans=$(for query in {1..21}; do echo "EXPLAIN ANALYZE $(nearest "$operator" "-$query");"; done | sql)
    row "its median kernel time and rows reranked" "$(median 'Kernel Time') ms, $(median 'Rows Reranked')"
  done
}

median() { sed -n "s/.*$1: \([0-9.]*\).*/\1/p" <<<"$plans" | sort -n | sed -n 11p; }

time_join() {
  local count sample
  sample=$(IFS=, && echo "${checked[*]}")
  for count in $((queries / 10)) $queries; do
    timed "top-10 join of $count queries" "
      SELECT count(*), sum(n.id) FILTER (WHERE q.id IN ($sample))
      FROM queries q, LATERAL (SELECT id FROM vectors ORDER BY v <-> q.v LIMIT 10) n
      WHERE q.id >= -$count"
    check "that join" "$result" \
      "$(sql -c "SELECT 10 * $count, sum(id) FROM expected, unnest(ids) id WHERE operator = '<->'")"
  done
}

# Checks the query $1 against the CPU, with a sample of the queries as its table, called `points`.
check_on_sample() {
  local query="WITH points AS (SELECT v FROM queries WHERE id >= -$((queries / 10))) $1"
  check "a sample" "$(sql -c "$query")" "$(on_cpu -c "$query")"
}

time_kmeans() {
  local options="'{\"max_iterations\": 25, \"tolerance\": 0}'"
  check_on_sample "SELECT md5(kmeans(v, 64, $options)::text) FROM points"
  timed "k-means of $queries rows, k = 256, 25 steps" \
    "SELECT cardinality(kmeans(v, 256, $options)) FROM queries"
  timed "k-means of $rows rows, k = 1024, 25 steps" \
    "SELECT cardinality(kmeans(v, 1024, $options)) FROM vectors"
}

time_dbscan() {
  # Neighbours have a cosine of 0.55 or more, as rows of one of the narrowest topics do.
  local labels='SELECT count(label), sum(label) FROM (SELECT dbscan(v, sqrt(0.9), 3) OVER () AS label FROM'
  check_on_sample "$labels points) labels"
  timed "DBSCAN of $queries rows" "$labels queries) labels"
}

time_proteins() {
  local residues length query best
  residues=$(sql -c 'SELECT sum(length(s)) FROM proteins')
  sql -c "SELECT akin_prewarm('proteins_s')" >/dev/null
  for length in 300 1000; do
    query="(SELECT s FROM protein_queries WHERE length = $length)"
    best="SELECT md5(ARRAY(SELECT s <#> $query FROM proteins ORDER BY 1 LIMIT 500)::text)"
    check "the best scores" "$(sql -c "$best")" "$(on_cpu -c "$best")"
    row "protein of $length against $residues residues" "$(calculate '%.0f GCUPS' \
      "$(rate "SELECT 1 FROM proteins ORDER BY s <#> $query LIMIT 10" 1) * $length * $residues / 1e9")"
  done
  for length in 4000 16000 64000; do
    query="SELECT sw_score(substring(s, 1, $length), substring(s, 100000, $length)) FROM source"
    check "the score of a pair" "$(sql -c "$query")" "$(on_cpu -c "$query")"
    row "one pair of $length, and the CPU's time" "$(latency "$query"), $(PGOPTIONS='-c akin.device=cpu' latency "$query")"
  done
}

for part in $parts; do
  declare -F "time_$part" >/dev/null || { echo "There is no part $part." >&2 && exit 2; }
done

printf '| Measure, with %d vectors | Device | Figure |\n|---|---|--:|\n' "$rows"
sql -c 'CREATE EXTENSION akin'
if wants 'search|join|kmeans|dbscan'; then prepare "making the vectors" make_vectors; fi
if wants 'search|join'; then prepare "indexing them" index_vectors; fi
if wants proteins; then prepare "making and indexing the proteins" make_proteins; fi

devices=("$device")
[ "${CPU:-0}" = 0 ] || [ "$device" = cpu ] || devices+=(cpu)
for device in "${devices[@]}"; do
  export PGOPTIONS="-c akin.device=$device"
  row name "$(sql -c "SELECT name FROM akin_devices WHERE '$device' IN (device, backend) LIMIT 1")"
  if wants 'search|join'; then
    timed "loading the index" "SELECT akin_prewarm('vectors_v')"
    row "its size there" "$((result / 1000000)) MB"
  fi
  for part in $parts; do "time_$part"; done
done

if [ "${TORCH:-1}" != 0 ] && wants 'search|join|kmeans|dbscan' &&
  python3 -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("torch"))' 2>/dev/null; then
  # PyTorch calls AMD's GPUs cuda too.
  [[ $1 = cuda* || $1 = hip* ]] && peer=cuda || peer=cpu
  # shellcheck disable=SC2086
  sql -c 'SELECT level, coalesce(topics, 0), v FROM pool JOIN levels USING (level) ORDER BY 1, id' |
    python3 -B -u torch_peer.py $peer "$rows" $queries $parts
fi
