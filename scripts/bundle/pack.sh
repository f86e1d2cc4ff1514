#!/usr/bin/env bash
# Usage: stage.sh BUILD_FOLDER pack.sh BUILD_FOLDER ARCHIVE
# Packs the staged PostgreSQL, Akin, the tests, the kernels' source, and the libraries that the
# programs need, all but glibc.
set -euo pipefail

build=$1 archive=$2
limit_mib=28
bundle=$AKIN_STAGE/akin-gpu-bundle
bindir=$(pg_config --bindir) libdir=$(pg_config --pkglibdir) sharedir=$(pg_config --sharedir)

if [[ $bindir != "$AKIN_STAGE"/usr/lib/postgresql/* ]]; then
  echo "The bundle needs the distribution's PostgreSQL, which runs from any folder." >&2
  exit 1
fi
[ -e "$libdir/akin-cuda.so" ] || echo "nvcc was not found: this bundle can check only the CPU." >&2

programs=(postgres initdb pg_ctl psql pgbench)
mkdir -p "$bundle"/{bin,lib/runtime,test,scripts,bench,source}
(
  cd "$AKIN_STAGE"
  shopt -s nullglob
  files=("${programs[@]/#/$bindir/}" "$libdir"/{akin*,plpgsql.so,dict_snowball.so,auto_explain.so}
    "$sharedir"/{*.*,timezonesets,tsearch_data,extension/{akin,pgtap,plpgsql}*})
  cp -rL --parents "${files[@]#"$AKIN_STAGE"/}" "$bundle"
)
cp -r test/sql "$bundle/test"
cp -r bench/device "$bundle/bench"
cp scripts/cluster.sh "$bundle/scripts"
cp scripts/bundle/{check.sh,step.sh,rebuild.sh,ncu_table.awk} LICENSE "$bundle"
cp -r kernels cmake scripts/bundle/CMakeLists.txt "$bundle/source"
cp "$build"/{akin-tests,akin-tune} "$bundle${libdir#"$AKIN_STAGE"}"

# The host supplies the HIP runtime and the Vulkan loader, which belong with its drivers.
find "$bundle/usr/lib" -type f ! -name akin-hip.so ! -name akin-vulkan.so -exec ldd {} + |
  awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|resolv)\.so/ { print $3 }' | sort -u |
  xargs cp -L -t "$bundle/lib"
mv "$bundle"/lib/lib{stdc++,gcc_s}.so* "$bundle/lib/runtime"
strip "$bundle"/lib/runtime/*

# Only the bundle's own programs get its libraries.
for program in "${programs[@]/#/$bindir/}" "$libdir"/akin-{tests,tune}; do
  cat >"$bundle/bin/${program##*/}" <<EOF
#!/bin/sh
root=\${0%/bin/*}
LD_LIBRARY_PATH=\$root/lib\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH} exec "\$root${program#"$AKIN_STAGE"}" "\$@"
EOF
done
chmod +x "$bundle"/bin/*

tar -C "$AKIN_STAGE" -c --owner=0 --group=0 akin-gpu-bundle | xz -T0 -3 >"$archive"
mib=$(du -m --apparent-size "$archive" | cut -f1)
echo "$archive: $mib MiB. On the host: tar xf ${archive##*/} && akin-gpu-bundle/check.sh"
[ "$mib" -lt $limit_mib ]
