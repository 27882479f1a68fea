#!/usr/bin/env bash
# package.sh SOURCE BUILD TOOLKIT PROGRAM...
# Builds a project against the archive, far from the checkout, and runs programs.
set -euo pipefail
source=$1 build=$2 toolkit=$3
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
cd "$away"

cpack --config "$build/CPackConfig.cmake" -B archive >&2
tar -xf archive/cuclad-*.tar.gz
rm -r archive
prefix="$away/with a space"
mv cuclad-* "$prefix"
cmake --install "$build" --prefix installed >/dev/null
diff -r installed "$prefix"
rm -r installed

cp -r "$source/test/Install/Inputs/project" .
configure=(cmake -G Ninja -S project "-DCMAKE_PREFIX_PATH=$prefix")
"${configure[@]}" -B out >&2
ninja -C out -j 1 >&2
for program in "${@:4}"; do
  "out/$program"
done

# Everything that was read or loaded. tools/dev may keep the toolkit in BUILD.
{
  grep -rIh '' "$prefix/lib" out
  ninja -C out -t deps
  readelf -d "$prefix"/bin/* "$prefix"/lib/*.so
  ldd out/on-sim
} | grep -vF "$toolkit" >used
echo "from the tree: $(grep -oF "$prefix/include/clad/Runtime/Config.h" used | sort -u)"
echo "from the checkout: $(grep -cF -e "$source/" -e "$build/" used)"

touch "$prefix/lib/libcucladplugin.so"
ninja -C out -n plain

CUCLAD_CLANG=$source/test/Driver/Inputs/old-clang "${configure[@]}" -B out 2>&1 | xargs -d '\n' || true
