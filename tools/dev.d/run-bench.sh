#!/usr/bin/env bash
# Times the workloads that `tools/dev bench` put beside this script, or those
# named, one at a time so that each has the GPU to itself.
set -euo pipefail

cd "$(dirname "$0")"
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
names=("$@")
((${#names[@]})) || mapfile -t names <workloads

row() { printf '%-10s %12s %12s %12s %7s  %s\n' "$@"; }

# Prints the number that the pattern $1 captures in $output, or a dash.
figure() { if [[ $output =~ $1 ]]; then echo "${BASH_REMATCH[1]}"; else echo -; fi; }

mkdir -p logs
nvidia-smi --query-gpu=name --format=csv,noheader 2>/dev/null || true
row workload 'original ms' 'reference ms' 'generated ms' ratio result
failures=0
for name in "${names[@]}"; do
  status=0
  output=$(timeout 120 "bin/$name" 2>&1) || status=$?
  echo "$output" >"logs/$name.log"
  if [[ -f bin/$name.refused ]]; then
    result='does not compile'
  elif ((status == 0)) && [[ $output == *PASS ]]; then
    result=PASS
  elif [[ $output =~ errors\ (.*)\ FAIL ]]; then
    result="FAIL: errors ${BASH_REMATCH[1]}"
  else
    result="FAIL: exit status $status: ${output##*$'\n'}"
  fi
  [[ $result == PASS ]] || failures=$((failures + 1))
  row "$name" "$(figure 'original ([0-9.]+) ms')" "$(figure 'reference ([0-9.]+) ms')" \
    "$(figure 'generated ([0-9.]+) ms')" "$(figure '([0-9.]+)x the reference')" "$result"
done
((failures == 0))
