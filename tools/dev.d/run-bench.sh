#!/usr/bin/env bash
# Runs the benchmarks that `tools/dev bench` put beside this script, or those
# named singly or by group, one at a time so that each has the GPU to itself.
# The workloads' times also go to results.csv, for benchmark/chart.py.
set -euo pipefail

cd "$(dirname "$0")"
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} LC_ALL=C

row() { printf '%-29s %11s %11s %11s %6s  %-15s %s\n' "$@"; }

# Prints the number that the pattern $1 captures in $output, or a dash.
figure() { if [[ $output =~ $1 ]]; then echo "${BASH_REMATCH[1]}"; else echo -; fi; }

ms() { if [[ $1 == - ]]; then echo -; else echo "$1 ms"; fi; }

# Runs the program $name, and sets output and result.
start() {
  local status=0
  if [[ $group == compile-time ]]; then
    output=$(<"bin/$name.log")
  else
    output=$(timeout 300 "bin/$name" 2>&1 </dev/null) || status=$?
  fi
  echo "$output" >"logs/$name.log"
  if [[ -f bin/$name.refused ]]; then
    result='FAIL: does not compile'
  elif ((status == 0)) && [[ $group == compile-time || ${output##*$'\n'} == *PASS* ]]; then
    result=PASS
  elif [[ $output =~ errors\ (.*)\ FAIL ]]; then
    result="FAIL: errors ${BASH_REMATCH[1]}"
  else
    result="FAIL: exit status $status: ${output##*$'\n'}"
  fi
  [[ $result == PASS ]] || failures=$((failures + 1))
}

show_workload() {
  local original reference generated ratio
  original=$(figure 'original ([0-9.]+) ms')
  reference=$(figure 'reference ([0-9.]+) ms')
  generated=$(figure 'generated ([0-9.]+) ms')
  ratio=$(figure '([0-9.]+)x the reference')
  row "$name" "$(ms "$original")" "$(ms "$reference")" "$(ms "$generated")" "$ratio" \
    reference "$result"
  # The time of a wrong gradient means nothing.
  [[ $result != PASS ]] || echo "$name,$original,$reference,$generated,$ratio" >>results.csv
}

show_summary() {
  local count mean worst slowest
  read -r count mean worst slowest < <(awk -F , '
    NR > 1 { logs += log($5); if ($5 > worst) { worst = $5; name = $1 } }
    END { if (NR > 1) printf "%d %.2f %.2f %s\n", NR - 1, exp(logs / (NR - 1)), worst, name }
  ' results.csv) || return 0
  row 'geometric mean' - - - "$mean" reference "$count of $1 workloads"
  row worst - - - "$worst" reference "$slowest"
}

show_long_loop() {
  local steps original gradient ratio memory shown=
  while read -r steps original gradient ratio memory _; do
    [[ $steps =~ ^[0-9]+$ && $original =~ ^[0-9.]+$ ]] || continue
    row "$name/$steps" - "$original ms" "$gradient ms" "$ratio" original "$result: $memory MB"
    shown=1
  done <<<"$output"
  [[ $shown ]] || row "$name" - - - - - "$result"
}

show_budget() {
  row "$name" - "$(ms "$(figure 'every state +[0-9.]+ +([0-9.]+)')")" \
    "$(ms "$(figure 'bounded +[0-9.]+ +([0-9.]+)')")" "$(figure 'time ratio ([0-9.]+)')" \
    'every state' "$result"
}

# For programs that print their own rows, as "row|" and the columns.
show_rows() {
  local fields
  while IFS='|' read -ra fields; do
    [[ ${fields[0]:-} != row ]] || row "${fields[@]:1:7}"
  done <<<"$output"
  # A last line of just FAIL repeats what a row has said.
  [[ $result == PASS || $output == *$'\n'FAIL ]] || row "$name" - - - - - "$result"
}

for name; do
  [[ " $(tr '\n' ' ' <benchmarks)" == *" $name "* ]] && continue
  echo "run: this folder has no benchmark '$name'" >&2
  exit 2
done
workloads=() others=()
while read -r group name; do
  [[ $# == 0 || " $* " == *" "@("$group"|"$name")" "* ]] || continue
  if [[ $group == workloads ]]; then workloads+=("$name"); else others+=("$group $name"); fi
done <benchmarks

mkdir -p logs
nvidia-smi --query-gpu=name --format=csv,noheader 2>/dev/null || true
row benchmark original baseline generated ratio 'baseline is' result
failures=0
if ((${#workloads[@]})); then
  echo workload,original_ms,reference_ms,generated_ms,ratio >results.csv
  group=workloads
  for name in "${workloads[@]}"; do
    start
    show_workload
  done
  show_summary "${#workloads[@]}"
fi
for entry in "${others[@]}"; do
  read -r group name <<<"$entry"
  start
  case $name in
  long-loop) show_long_loop ;;
  heat-budget) show_budget ;;
  *) show_rows ;;
  esac
done
((failures == 0))
