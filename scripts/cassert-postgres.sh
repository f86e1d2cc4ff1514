#!/usr/bin/env bash
# Builds the distribution's PostgreSQL from its source with --enable-cassert, under build/, once, and
# prints the path of its pg_config.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/build/cassert
work=$PWD/build/cassert-source
modules=(amcheck auto_explain pageinspect pg_stat_statements pg_visibility pgrowlocks postgres_fdw)

# apt reads a private copy of its sources, as deb-src entries, so the machine's own stay unchanged.
download() {
  local file options=(-qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
  mkdir -p "$work"/{sources,lists/partial,cache}
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
    [ ! -e "$file" ] ||
      sed 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"$work/sources/${file##*/}"
  done
  apt-get "${options[@]}" update
  (cd "$work" && apt-get "${options[@]}" source --download-only "postgresql-$1")
}

# -Og compiles much sooner than -O2, and runs the tests much sooner than -O0.
compile() {
  local folder
  unset MAKEFLAGS MAKELEVEL # PostgreSQL generates its headers only in the outermost make
  ./configure --prefix="$prefix" --enable-cassert --without-readline --without-icu \
    --with-system-tzdata=/usr/share/zoneinfo CFLAGS='-Og -g1 -pipe'
  make -j "$(nproc)" -C src/backend generated-headers
  for folder in src/{port,common,timezone,include,makefiles,backend,backend/{snowball,utils/mb/conversion_procs}} \
    src/{interfaces/libpq,fe_utils,backend/replication/{libpqwalreceiver,pgoutput},bin,pl,test/regress} \
    "${modules[@]/#/contrib/}"; do
    make -j "$(nproc)" -C "$folder" install
  done
}

if [ ! -e "$prefix/complete" ]; then
  scripts/deps.sh build cassert >&2
  major=$("${PG_CONFIG:-pg_config}" --version | sed 's/^PostgreSQL \([0-9]*\).*/\1/')
  echo "Building PostgreSQL $major with assertions, which takes a minute or two." >&2
  rm -rf "$work" "$prefix"
  download "$major" >&2
  tar -xf "$work"/postgresql-*.orig.tar.bz2 -C "$work" --strip-components=1
  trap 'tail -n 20 "$work/log" | cut -c 1-200 >&2' ERR
  (cd "$work" && compile) >"$work/log" 2>&1
  rm -rf "$work"
  touch "$prefix/complete"
fi
echo "$prefix/bin/pg_config"
