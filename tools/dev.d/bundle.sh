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

build_workload() {
  local program=$bundle/bin/$1
  local compile=("$cuclad" -O3 "${bundle_flags[@]}" "-DWORKLOAD=\"$1.cuh\""
    "$root/benchmark/workloads/run.cu" -o "$program")
  if "${compile[@]}" >"$program.log" 2>&1; then
    say "$1: built"
    return
  fi
  say "$1: does not compile; see $program.log"
  # The table can still show the original and the reference.
  "${compile[@]}" --no-plugin -DNO_PLUGIN >>"$program.log" 2>&1 || true
  touch "$program.refused"
}

command_bench() {
  start_bundle bench "$@"
  local file name
  if ((${#names[@]} == 0)); then
    for file in "$root"/benchmark/workloads/*.cuh; do
      [[ $file == */common.cuh ]] || names+=("$(basename "$file" .cuh)")
    done
  fi
  for name in "${names[@]}"; do
    [[ -f $root/benchmark/workloads/$name.cuh ]] || die "there is no workload '$name'"
  done
  printf '%s\n' "${names[@]}" >"$bundle/workloads"
  for name in "${names[@]}"; do
    while (($(jobs -rp | wc -l) >= jobs)); do wait -n || true; done
    build_workload "$name" &
  done
  wait
  finish_bundle
}
