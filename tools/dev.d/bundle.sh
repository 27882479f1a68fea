# shellcheck shell=bash
# Builds folders of programs that run on a machine with a GPU and no Clang.

: "${root:?}" "${build:?}" "${jobs:?}" "${cuclad:?}"

# Reads [--build-only DIR] [NAME...] into build_only, bundle and names, builds
# the compiler, and starts the folder DIR/$1 afresh.
start_bundle() {
  local kind=$1 folder=$build/gpu arch=${CUCLAD_GPU_ARCH:-}
  shift
  build_only=
  if [[ ${1:-} == --build-only ]]; then
    [[ ${2:-} ]] || die "--build-only needs a folder"
    build_only=1 folder=$2 arch=${arch:-sm_90}
    shift 2
  elif ! has_gpu; then
    die "there is no GPU here. Use --build-only DIR, and run DIR on a machine with one."
  fi
  names=("$@")
  bundle=$(realpath -m "$folder/$kind")
  [[ ! -e $bundle || -f $bundle/.cuclad-bundle ]] ||
    die "$bundle exists, and tools/dev did not make it"
  # A copy of the runtime in every program would make the folder far larger.
  bundle_flags=(--shared-cudart -s ${arch:+"--cuda-gpu-arch=$arch"})

  build_all
  rm -rf "$bundle"
  mkdir -p "$bundle/bin" "$bundle/lib"
  touch "$bundle/.cuclad-bundle"
  cp "$root/tools/dev.d/run-$kind.sh" "$bundle/run"
  local runtime
  runtime=$(find -L "$(cached CUCLAD_CUDA_ROOT)"/lib{64,} -maxdepth 1 \
    -name 'libcudart.so.[0-9][0-9]' -print -quit 2>/dev/null) || true
  [[ $runtime ]] || die "the CUDA toolkit has no shared libcudart"
  cp -L "$runtime" "$bundle/lib"
}

finish_bundle() {
  if [[ $build_only ]]; then
    say "Copy $bundle ($(du -sh "$bundle" | cut -f 1)) to a machine with a GPU, and start its 'run'"
  else
    "$bundle/run"
  fi
}

command_gpu_tests() {
  start_bundle tests "$@"
  local status=0
  say "Building the test programs"
  CUCLAD_BACKEND=gpu run_lit "-Dbundle=$bundle" "-Dbundle_flags=${bundle_flags[*]}" \
    "${names[@]}" || status=$?
  finish_bundle
  return "$status"
}

# Prints the test programs that are just built and run, from the paths given.
list_programs() {
  grep -rlE --include='*.cu' --include='*.cpp' 'RUN: %build .*-o %t$' "$@" |
    xargs -r -d '\n' grep -lE 'RUN: %run( [A-Z_]+=\S+)* %t' | sort
}

# Copies a test into the bundle, and puts cuclad-gen's output beside the rest.
export_test() {
  local source=$1 copy=$bundle/test/${1#"$root"/test/} name flags
  name=$(tr / - <<<"${source#"$root"/test/}")
  mapfile -t flags < <(grep -m 1 'RUN:' "$source" | grep -oE -- ' -(std=|D)\S+' | tr -d ' ')
  ! grep -q 'RUN:.*%cublas' "$source" || flags+=(-lcublas)
  install -D -m 644 "$source" "$copy"
  printf '%s\n' --extended-lambda --expt-relaxed-constexpr -w \
    "-arch=${CUCLAD_GPU_ARCH:-sm_90}" "${flags[@]}" >"$bundle/flags/$name"
  "$build/bin/cuclad-gen" "$copy" -o "$bundle/generated/$name" -- \
    "-I$bundle/test/Inputs" "@$bundle/flags/$name" || touch "$bundle/flags/$name.refused"
}

command_nvcc_tests() {
  start_bundle nvcc "$@"
  ((${#names[@]})) || names=("$root"/test/Cases/{core,device,host})
  local source
  rm -r "${bundle:?}"/{bin,lib}
  mkdir "$bundle"/{test,flags,generated}
  cp -r "$root/include" "$bundle"
  cp -r "$root/test/Inputs" "$bundle/test"
  say "Generating the test programs' gradients"
  while read -r source; do
    while (($(jobs -rp | wc -l) >= jobs)); do wait -n || true; done
    export_test "$(realpath "$source")" &
  done < <(list_programs "${names[@]}")
  wait
  finish_bundle
  ! compgen -G "$bundle/flags/*.refused" || die "cuclad-gen refused the tests above"
}

# Prints the group, name and source of each benchmark, in the table's order.
list_benchmarks() {
  local group file name
  for file in "$root"/benchmark/workloads/*.cuh; do
    name=$(basename "$file" .cuh)
    [[ $name == common ]] || echo "workloads $name workloads/run.cu"
  done
  for group in applications libraries rewrites launch loops budget; do
    for file in "$root/benchmark/$group"/*.cu; do
      name=$(basename "$file" .cu)
      [[ $group != rewrites ]] || name+=-rewrites
      echo "$group $name $group/${file##*/}"
    done
  done
  echo "compile-time compile-time compile-time.py"
}

build_benchmark() {
  local group=$1 name=$2 program=$bundle/bin/$2
  local compile=("$cuclad" -O3 "${bundle_flags[@]}" "$root/benchmark/$3" -o "$program")
  [[ $group != workloads ]] || compile+=("-DWORKLOAD=\"$name.cuh\"")
  [[ $group != libraries ]] || compile+=(-lcublas)
  if "${compile[@]}" >"$program.log" 2>&1; then
    say "$name: built"
    return
  fi
  say "$name: does not compile; see $program.log"
  touch "$program.refused"
  # The table can still show the original and the reference.
  [[ $group != workloads ]] ||
    "${compile[@]}" --no-plugin -DNO_PLUGIN >>"$program.log" 2>&1 || true
}

# The machine that runs the bundle has no Clang, so this is measured here.
measure_compile_time() {
  local log=$bundle/bin/compile-time.log
  say "compile-time: measuring, which takes a few minutes"
  python3 "$root/benchmark/compile-time.py" --rows --compiler "$cuclad" \
    --arch "${CUCLAD_GPU_ARCH:-sm_90}" >"$log" 2>&1 && return
  say "compile-time: failed; see $log"
  touch "$bundle/bin/compile-time.refused"
}

command_bench() {
  start_bundle bench "$@"
  local all group name source timed=
  all=$(list_benchmarks)
  for name in "${names[@]}"; do
    cut -d ' ' -f 1,2 <<<"$all" | tr ' ' '\n' | grep -xF -- "$name" >/dev/null ||
      die "there is no benchmark '$name'. There are:" \
        "$(cut -d ' ' -f 1,2 <<<"$all" | tr ' ' '\n' | sort -u | xargs)"
  done
  while read -r group name source; do
    [[ ${#names[@]} == 0 || " ${names[*]} " == *" "@("$group"|"$name")" "* ]] || continue
    echo "$group $name" >>"$bundle/benchmarks"
    if [[ $group == compile-time ]]; then
      timed=1
      continue
    fi
    while (($(jobs -rp | wc -l) >= jobs)); do wait -n || true; done
    build_benchmark "$group" "$name" "$source" &
  done <<<"$all"
  wait
  [[ ! $timed ]] || measure_compile_time
  finish_bundle
}
