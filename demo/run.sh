#!/usr/bin/env bash
# Loads Fashion-MNIST and proteins into the server that the PG* variables name, and works on them.
set -euo pipefail
cd "$(dirname "$0")"

data=/usr/share/datasets/fashion-mnist

# Prints "id, label, [pixels]" for each image of a set. The files have headers of 8 and 16 bytes.
rows() {
  paste <(gzip -dc "$data/$1-labels-idx1-ubyte.gz" | od -An -v -tu1 -j8 -w1 | tr -d ' ') \
    <(gzip -dc "$data/$1-images-idx3-ubyte.gz" | od -An -v -tu1 -j16 -w784 | tr -s ' ' , |
      sed 's/^,/[/; s/$/]/') | nl -w1
}

sql() { psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off "$@"; }

echo "Loading Fashion-MNIST: 60,000 images of 784 pixels"
sql -f tables.sql
rows train | sql -c 'COPY images FROM STDIN'
rows t10k | sql -c 'COPY queries FROM STDIN'
sql -f search.sql -f clusters.sql

examples=/usr/share/doc/mmseqs2/example-data
if [ ! -e $examples/DB.fasta.gz ]; then
  echo "$examples is empty: this system does not unpack /usr/share/doc. Fetching it again."
  examples=$(mktemp -d)
  trap 'rm -rf "$examples"' EXIT
  (cd "$examples" && apt-get download -qq mmseqs2-examples 2>/dev/null && dpkg -x ./*.deb . &&
    mv usr/share/doc/mmseqs2/example-data/*.fasta.gz .)
fi
akin-load --create --alphabet=aa --table=proteins "$examples/DB.fasta.gz"
akin-load --create --alphabet=aa --table=probes --quiet "$examples/QUERY.fasta.gz"
sql -f proteins.sql
