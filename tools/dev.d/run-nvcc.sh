#!/usr/bin/env bash
# Compiles with nvcc the sources that `tools/dev nvcc-tests` put beside this
# script, and runs them.
set -euo pipefail

usage() {
  echo "Usage: $0 [-j JOBS] [-c]    (-c compiles only, and needs no GPU)" >&2
  exit 2
}

jobs=$(nproc) runs=1
while getopts j:c option; do
  case $option in
  j) jobs=$OPTARG ;;
  c) runs= ;;
  *) usage ;;
  esac
done

cd "$(dirname "$0")"
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

run_test() {
  local source=$1 name=${1##*/} flags
  mapfile -t flags <"flags/$name"
  local log=logs/$name.log compile=(nvcc "${flags[@]}" -Iinclude -Itest/Inputs)
  if "${compile[@]}" "$source" -o "logs/$name.exe" >"$log" 2>&1 &&
    { [[ ! $runs ]] || timeout 120 "logs/$name.exe" >>"$log" 2>&1; } &&
    ! grep -q '^FAIL' "$log"; then
    touch "$log.passed"
  else
    printf 'FAIL %s\n%s\n' "$name" "$(tail -n 8 "$log" | sed 's/^/    /')"
  fi
  rm -f "logs/$name.exe"
}

shopt -s nullglob
rm -rf logs
mkdir logs
sources=(generated/*)
for source in "${sources[@]}"; do
  while (($(jobs -rp | wc -l) >= jobs)); do wait -n || true; done
  run_test "$source" &
done
wait

passed=(logs/*.passed)
echo "${#passed[@]} passed, $((${#sources[@]} - ${#passed[@]})) failed"
((${#sources[@]} > 0 && ${#passed[@]} == ${#sources[@]}))
