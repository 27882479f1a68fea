#!/usr/bin/env bash
# fetch.sh SOURCE TOOLKIT CLANG-MAJOR [--build]
# Configures a project that fetches cuclad with git, far from the checkout.
set -euo pipefail
source=$1 toolkit=$2 major=$3
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
cd "$away"

# The working tree as it is, committed or not.
git init -q -b main repository
cp -r "$source"/{CMakeLists.txt,cmake,include,lib,tools,test} repository
git -C repository add .
git -C repository -c user.name=test -c user.email=test@localhost commit -qm Copy

cmake -G Ninja -S "repository/test/Install/Inputs/project" -B out \
  "-DREPOSITORY=file://$away/repository" "-DCUCLAD_CUDA_ROOT=$toolkit" \
  "-DCUCLAD_LLVM_MAJOR=$major" -DCMAKE_CXX_FLAGS=-DUSERS_OWN=1 >&2
grep '^CMAKE_BUILD_TYPE:' out/CMakeCache.txt
ninja -C out -t commands plain >steps
echo "with the user's flags: $(grep -c -e USERS_OWN -e -Werror <(grep -F cuclad-src/ steps | grep -v plain))"
grep -F -e '-o _deps/cuclad-build/lib/libcucladplugin.so' -e '-o CMakeFiles/plain' steps

if [[ ${4:-} == --build ]]; then
  ninja -C out -j "${CUCLAD_JOBS:-$(nproc)}" >&2
  out/plain
  out/on-sim
fi
