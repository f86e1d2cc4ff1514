#!/usr/bin/env bash
# Usage: deps.sh GROUP...
# Installs the Debian or Ubuntu packages of these groups that are missing.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu: install what docs/development.md lists yourself." >&2
  exit 0
fi

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

updated=
apt_get() {
  [ -n "$updated" ] || as_root apt-get update -qq
  updated=yes
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -y -qq --no-install-recommends --no-upgrade "$@" >/dev/null
}

install() {
  local package missing=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}"
  apt_get install "${missing[@]}"
}

# Installing it would also start it, so it is only unpacked, into build/pgbouncer.
unpack_pgbouncer() {
  [ ! -x build/pgbouncer/usr/sbin/pgbouncer ] || return 0
  apt_get check
  mkdir -p build/pgbouncer
  (cd build/pgbouncer && apt-get download -qq pgbouncer 2>/dev/null)
  apt_get satisfy "$(dpkg-deb -f build/pgbouncer/*.deb Depends)"
  dpkg-deb -x build/pgbouncer/*.deb build/pgbouncer
}

# Unpacks NVIDIA's own Python packages, of what Debian lacks, into the folder build/$1.
unpack_wheels() {
  [ ! -d "build/$1" ] || return 0
  install python3-pip
  /usr/bin/python3 -m pip install -q --no-deps --no-compile --root-user-action=ignore \
    --target "build/$1" "${@:2}"
}

# The major version of the distribution's PostgreSQL: the newest installed, or else its default.
packaged_major() {
  local newest
  newest=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | sort -V | tail -n 1)
  if [ -x "$newest" ]; then
    basename "${newest%/bin/postgres}"
  else
    /usr/share/postgresql-common/supported-versions 2>/dev/null | tail -n 1
  fi
}

# Installing a server would also create and start a cluster, which nobody asked for.
install_server() {
  [ ! -x "/usr/lib/postgresql/$1/bin/postgres" ] || return 0
  local setting=/etc/postgresql-common/createcluster.d/akin.conf status=0
  as_root mkdir -p "${setting%/*}"
  echo 'create_main_cluster = false' | as_root tee "$setting" >/dev/null
  install "postgresql-$1" || status=$?
  as_root rm "$setting"
  return $status
}

# Nothing is installed for a PostgreSQL that is not the distribution's.
install_postgres() {
  local major bindir
  bindir=$("${PG_CONFIG:-pg_config}" --bindir 2>/dev/null || true)
  case $bindir in
    /usr/lib/postgresql/*) major=$(basename "${bindir%/bin}") ;;
    "") install postgresql-common && major=$(packaged_major) ;;
    *) return 0 ;;
  esac
  install_server "$major"
  install "postgresql-server-dev-$major" libpq-dev
}

for group; do
  case $group in
    build)
      install g++ make cmake ninja-build libeigen3-dev libhwy-dev libxxhash-dev zlib1g-dev
      install_postgres
      if [ -z "${CUTLASS_ROOT:-}" ] && command -v "${CUDACXX:-nvcc}" >/dev/null; then
        unpack_wheels cutlass 'nvidia-cutlass~=4.2'
      fi
      ;;
    test)
      install postgresql-common libgtest-dev libboost-context-dev python3-pytest python3-psycopg \
        python3-pytest-xdist python3-numpy ccache
      # pgTAP is plain SQL, so one copy serves every version.
      compgen -G '/usr/share/postgresql/*/extension/pgtap.control' >/dev/null || {
        install_server "$(packaged_major)"
        install "postgresql-$(packaged_major)-pgtap"
      }
      ;;
    vulkan) install libvulkan-dev glslc mesa-vulkan-drivers vulkan-validationlayers ;;
    hip) install hipcc libamdhip64-dev ;;
    demo) install dataset-fashion-mnist mmseqs2-examples ;;
    bench)
      install dataset-fashion-mnist wordnet-base python3-venv libpq5 libdnnl-dev \
        mmseqs2-examples ragout-examples fasta3 ncbi-blast+
      ;;
    cassert) install bison bzip2 flex perl tzdata ;;
    lint) install clang-format-22 clang-tidy-22 shellcheck python3-venv ;;
    arm) install g++-aarch64-linux-gnu qemu-user ;;
    clients) install python3-venv libpq5 && unpack_pgbouncer ;;
    deb) install dpkg-dev file git unzip ;;
    sass) unpack_wheels sass 'nvidia-cuda-cuobjdump~=13.5' 'nvidia-cuda-nvdisasm~=13.5' ;;
    bundle) install xz-utils ;;
    *) echo "deps.sh: unknown group $group" >&2 && exit 2 ;;
  esac
done
