#!/usr/bin/env bash
# Runs the programs that `tools/dev gpu-tests` put beside this script.
set -euo pipefail

usage() {
  echo "Usage: $0 [-j JOBS] [-t SECONDS] [-k REGEX] [plain|memcheck|racecheck|synccheck|initcheck]..." >&2
  exit 2
}

jobs=8 limit=120 pattern=
while getopts j:t:k: option; do
  case $option in
  j) jobs=$OPTARG ;;
  t) limit=$OPTARG ;;
  k) pattern=$OPTARG ;;
  *) usage ;;
  esac
done
shift $((OPTIND - 1))
modes=("${@:-plain}")

cd "$(dirname "$0")"
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
for mode in "${modes[@]}"; do
  [[ $mode == @(plain|memcheck|racecheck|synccheck|initcheck) ]] || usage
  if [[ $mode != plain ]] && ! command -v compute-sanitizer >/dev/null; then
    echo "$mode needs compute-sanitizer, which is not on the PATH" >&2
    exit 2
  fi
done

# NAME.cmd holds a test's commands, one a line, with $wrapper before the program.
run_test() {
  local mode=$1 name=$2 log=logs/$2.$1.log wrapper="timeout $limit"
  [[ $mode == plain ]] || wrapper+=" compute-sanitizer --error-exitcode 1 --tool $mode"
  [[ $mode != memcheck ]] || wrapper+=" --leak-check full"
  local status=0
  wrapper=$wrapper bash -e "bin/$name.cmd" >"$log" 2>&1 </dev/null || status=$?
  if ((status == 0)) && ! grep -q '^FAIL' "$log"; then
    touch "$log.passed"
    return
  fi
  ((status != 124)) || echo "stopped after $limit seconds" >>"$log"
  printf 'FAIL %s (%s), exit status %s\n%s\n' "$name" "$mode" "$status" \
    "$(tail -n 8 "$log" | sed 's/^/    /')"
}

shopt -s nullglob
rm -rf logs
mkdir logs
total=0
for mode in "${modes[@]}"; do
  for file in bin/*.cmd; do
    name=$(basename "$file" .cmd)
    [[ $name =~ $pattern ]] || continue
    while (($(jobs -rp | wc -l) >= jobs)); do wait -n || true; done
    run_test "$mode" "$name" &
    total=$((total + 1))
  done
done
wait

passed=(logs/*.passed)
echo "${#passed[@]} passed, $((total - ${#passed[@]})) failed"
((total > 0 && ${#passed[@]} == total))
