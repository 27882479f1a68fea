# shellcheck shell=bash
# Formatting and static checks.

: "${root:?}" "${build:?}" "${llvm:?}" "${llvm_major:?}" "${jobs:?}"

# Sorts the files named, or all of the project's, into cxx, python and shell.
classify_files() {
  local file files=()
  cxx=() python=() shell=()
  for file; do
    [[ -e $file ]] || die "there is no $file"
    files+=("$(realpath "$file")")
  done
  cd "$root" || exit
  mapfile -t files < <(git ls-files --cached --others --exclude-standard -- "${files[@]}")
  ((${#files[@]})) || die "git lists no files to check"
  for file in "${files[@]}"; do
    [[ -f $file ]] || continue
    case $file in
    *.cpp | *.h | *.cu | *.cuh) cxx+=("$file") ;;
    *.py) python+=("$file") ;;
    *.sh) shell+=("$file") ;;
    *) [[ ! -x $file || $(head -n 1 "$file") != '#!'*sh ]] || shell+=("$file") ;;
    esac
  done
  require_llvm "clang-format-$llvm_major"
  ((${#python[@]} == 0)) || require_python_packages ruff==0.17.8 mypy==2.5.0
}

command_format() {
  classify_files "$@"
  ((${#cxx[@]} == 0)) || "$llvm/bin/clang-format" -i "${cxx[@]}"
  ((${#python[@]} == 0)) || "$build/venv/bin/ruff" format -q --no-cache "${python[@]}"
}

# Runs clang-tidy on one file. CMake knows the flags of what it builds; the rest
# is code that a user might write, and is parsed as cuclad++ would, host side
# only and without the plugin.
tidy_file() {
  local file=$1 output from_test prebuilt
  local flags=(-std=c++17 -Wall -Wextra -Itest/Inputs)
  # The headers are checked by themselves, and as their own tests use them.
  case $file in
  include/* | test/Runtime/* | test/Libraries/*) flags+=(-Iinclude) ;;
  *) flags+=(-isystem include) ;;
  esac
  # The run time's source is checked once, and not with each file that could include it.
  mapfile -t prebuilt < <(grep -ohE -m 1 -- '-DCLAD_PREBUILT(_CUDA)?=[0-9]+' "$build/compile_commands.json")
  flags+=("${prebuilt[@]}")
  local cuda=(-x cuda --cuda-host-only "--cuda-path=$cuda_root"
    -Wno-unknown-cuda-version -isystem "$cuda_root/include/cccl")
  # What a header defines is for its includers to use.
  local header=(-Wno-pragma-once-outside-header -Wno-unused-function
    -Wno-unused-const-variable)
  mapfile -t from_test < <(grep -m 1 'RUN:' "$file" | grep -oE -- ' -(std=|D)[[:alnum:]_+=]+' | tr -d ' ')
  flags+=("${from_test[@]}" -DOMPI_SKIP_MPICXX -isystem /usr/include/eigen3)
  local folder library
  for folder in $(mpicc --showme:incdirs 2>/dev/null); do
    flags+=(-isystem "$folder")
  done
  # The toolkit that tools/dev installs has neither.
  for library in cublas_v2 nccl; do
    [[ ! -f $cuda_root/include/$library.h && ! -f /usr/include/$library.h ]] || continue
    ! grep -qF "#include <$library.h>" "$file" || return 0
  done

  local command=("$llvm/bin/clang-tidy" --quiet)
  case $file in
  benchmark/workloads/common.cuh | benchmark/workloads/run.cu)
    command+=(benchmark/workloads/run.cu -- "${flags[@]}" "${cuda[@]}" '-DWORKLOAD="stencil.cuh"')
    ;;
  benchmark/workloads/*.cuh)
    command+=(benchmark/workloads/run.cu -- "${flags[@]}" "${cuda[@]}" "-DWORKLOAD=\"${file##*/}\"")
    ;;
  *.cu) command+=("$file" -- "${flags[@]}" "${cuda[@]}") ;;
  lib/*.cpp | tools/*.cpp) command+=(-p "$build" "$file") ;;
  lib/*.h | tools/*.h)
    # Its flags are those of the file with the nearest name, in any target.
    header+=("-I$PWD/lib" "-I$PWD/include" "-isystem$llvm/include")
    command+=(-p "$build" "${header[@]/#/--extra-arg=}" "$file")
    ;;
  *.cpp) command+=("$file" -- "${flags[@]}") ;;
  *) command+=("$file" -- "${flags[@]}" "${cuda[@]}" "${header[@]}") ;;
  esac

  # Buffered, so that parallel runs do not interleave.
  output=$("${command[@]}" 2>&1) && return
  printf '%s\nclang-tidy rejects %s\n' "$output" "$file"
  return 1
}

run_tidy() {
  printf '%s\0' "$@" |
    llvm=$llvm build=$build cuda_root=$(cached CUCLAD_CUDA_ROOT) \
      xargs -0 -n 1 -P "$jobs" bash -c "$(declare -f tidy_file); tidy_file \"\$1\"" -
}

# Runs one checker, and remembers a failure so that the others still run.
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

command_lint() {
  local file units=() failed=()
  classify_files "$@"
  if ((${#shell[@]})); then
    require_packages shellcheck
    check shellcheck shellcheck -x "${shell[@]}"
  fi
  if ((${#python[@]})); then
    check "ruff format" "$build/venv/bin/ruff" format -q --no-cache --diff "${python[@]}"
    check "ruff check" "$build/venv/bin/ruff" check -q --no-cache "${python[@]}"
    mapfile -t python < <(printf '%s\n' "${python[@]}" | grep -v '^test/.*/Inputs/')
    ((${#python[@]} == 0)) ||
      check mypy "$build/venv/bin/mypy" --cache-dir "$build/mypy" "${python[@]}"
  fi
  if ((${#cxx[@]})); then
    check clang-format "$llvm/bin/clang-format" --dry-run -Werror "${cxx[@]}"
    require_llvm "clang-tidy-$llvm_major"
    require_packages "${mpi_packages[@]:?}" libeigen3-dev libglm-dev
    configure
    # The compiler's flags name its precompiled headers.
    ninja -C "$build" --quiet lib/CMakeFiles/cuclad-{compiler,frontend}.dir/cmake_pch.hxx.pch
    for file in "${cxx[@]}"; do
      if [[ $file == lib/Runtime/* ]]; then
        # These are all parts of one unit.
        [[ ${units[*]} == *lib/Runtime/* ]] || units+=(lib/Runtime/Runtime.cpp)
        continue
      fi
      # A full run meets these through their includers, under the same rules.
      [[ $# == 0 && $file == @(lib|tools|test)/*.@(h|cuh) ]] || units+=("$file")
    done
    check clang-tidy run_tidy "${units[@]}"
  fi
  ((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
}
