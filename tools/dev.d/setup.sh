# shellcheck shell=bash
# Installs what is missing, and configures the build.

: "${root:?}" "${build:?}" "${llvm:?}" "${llvm_major:?}" "${sanitize:?}"

# shellcheck disable=SC2034 # the tests and the linters need these
mpi_packages=(libopenmpi-dev openmpi-bin)

# A version that is asked for is installed even if there is another toolkit.
cuda_version=${CUCLAD_CUDA_VERSION:-}
# Older versions of Clang cannot parse the headers of CUDA 13.
((llvm_major >= 22)) || : "${cuda_version:=12.6}"

# Prints those of the named Debian packages that are not installed.
missing_packages() {
  local package
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      echo "$package"
  done
}

apt_as_root() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

# One unreachable source should not stop an install from the others.
update_apt() { apt_as_root update || say "Some package lists were not updated"; }

# Installs those of the named Debian packages that are missing.
require_packages() {
  # Whoever names their own LLVM looks after the other tools too.
  [[ -z ${CUCLAD_LLVM_DIR:-} ]] || return 0
  local missing advice="Install the equivalents of: $*
Then set CUCLAD_LLVM_DIR to the folder that holds Clang $llvm_major's bin/clang++ and bin/lit."
  command -v apt-get >/dev/null ||
    die "this system has no apt, so nothing can be installed for you. $advice"
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0

  say "Installing with apt: ${missing[*]}"
  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "there is no sudo. As root, run: apt-get install ${missing[*]}"
  update_apt
  apt_as_root install -y --no-install-recommends "${missing[@]}" || die "apt failed. $advice"
}

# Whether apt has installed the named packages, or could.
apt_offers() {
  [[ $(missing_packages "$@") ]] || return 0
  update_apt
  apt-get install --simulate "$@" &>/dev/null
}

find_conda() { type -P micromamba mamba conda | sed -n 1p || true; }

# Installs packages of conda-forge into the folder $1.
install_from_conda_forge() {
  local conda
  conda=$(find_conda)
  say "Installing from conda-forge into $1: ${*:2}"
  if [[ $conda ]]; then
    "$conda" create -y -p "$1" --override-channels -c conda-forge "${@:2}" >&2
  else
    require_packages python3-venv
    python3 -m venv "$build/rattler" &&
      "$build/rattler/bin/pip" install -q --disable-pip-version-check py-rattler==0.30.0 &&
      "$build/rattler/bin/python" "$root/tools/dev.d/conda_forge.py" "$@" >&2
  fi
}

install_llvm_from_conda_forge() {
  say "apt has no Clang $llvm_major. That of conda-forge takes about 2 GB."
  require_packages g++
  rm -rf "$llvm"
  install_from_conda_forge "$llvm" {clangdev,llvmdev}"=$llvm_major" lit ||
    die "Clang could not be installed. Install Clang $llvm_major yourself, and set CUCLAD_LLVM_DIR."
  # Programs are to use this system's headers and libraries, not the package's.
  rm -r "$llvm"/{bin/*.cfg,bin/ld*,bin/*-conda-linux-gnu-ld*,lib/gcc,*-conda-linux-gnu}
  ln -sr "$llvm"/libexec/llvm/{FileCheck,count,not,split-file} "$llvm/bin"
  echo "--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)")" |
    tee "$llvm/bin/clang.cfg" >"$llvm/bin/clang++.cfg"
}

# Provides Clang's tools, which apt has in the named packages. Sets llvm.
require_llvm() {
  [[ -z ${CUCLAD_LLVM_DIR:-} ]] || return 0
  require_packages python3
  if [[ -f $build/llvm/bin/clang++.cfg ]]; then
    llvm=$build/llvm
  elif apt_offers "$@"; then
    require_packages "$@"
  else
    llvm=$build/llvm
    install_llvm_from_conda_forge
  fi
}

# Makes $build/venv hold the Python packages named as NAME==VERSION.
require_python_packages() {
  local stamp=$build/venv/installed
  [[ ! -f $stamp || $(<"$stamp") != "$*" ]] || return 0
  require_packages python3-venv
  say "Installing with pip into $build/venv: $*"
  python3 -m venv "$build/venv"
  "$build/venv/bin/pip" install -q --disable-pip-version-check "$@"
  echo "$*" >"$stamp"
}

# Any PyTorch will do for test/Python. Debian's is small, as it has no CUDA.
provide_torch() {
  local python
  for python in python3 /usr/bin/python3; do
    ! "$python" -c 'import importlib.util as u; assert u.find_spec("torch")' 2>/dev/null ||
      return 0
  done
  (require_packages python3-torch) || say "Without PyTorch, its tests will be skipped"
}

# Clang's CUDA wrapper includes a cuRAND header, so both lists have cuRAND.
install_cuda_with_conda() {
  local prefix=$1/packages platform
  case $(uname -m) in
  x86_64) platform=linux-64 ;;
  aarch64) platform=linux-aarch64 ;;
  *) die "there is no CUDA toolkit for $(uname -m)" ;;
  esac
  local packages=("cuda-version=$cuda_version" cuda-nvcc-tools cuda-nvvm-impl
    cuda-cudart-dev cuda-cudart-static "cuda-crt-dev_$platform" cuda-cccl
    libcurand-dev)
  install_from_conda_forge "$prefix" "${packages[@]}" ||
    die "CUDA could not be installed. Install it yourself, and set CUDA_HOME."
  ln -s packages/{bin,nvvm,targets} "$1"
  # nvcc looks for its compiler there.
  local target=("$prefix"/targets/*)
  [[ -e ${target[0]}/nvvm ]] || ln -sr "$prefix/nvvm" "${target[0]}"
  ln -sr "$prefix"/targets/*/{include,lib} "$1"
}

install_cuda_with_pip() {
  local wheels="cuda-toolkit[nvcc,nvvm,crt,cudart,cccl,curand]==$cuda_version.*"
  require_packages python3-venv
  say "Installing NVIDIA's wheels with pip into $1: $wheels"
  python3 -m venv "$1/packages"
  "$1/packages/bin/pip" install -q --disable-pip-version-check \
    --target "$1/packages" "$wheels" ||
    die "pip failed. Install CUDA yourself, and set CUDA_HOME."
  ln -sr "$1"/packages/nvidia/cu*/{bin,nvvm,include,lib} "$1"
  # Wheels cannot hold links.
  ln -sr "$1"/lib/libcudart.so.* "$1/lib/libcudart.so"
}

# Lays a toolkit out in the folder $1 as Clang's --cuda-path expects it.
install_cuda() {
  say "Installing CUDA ${cuda_version:=13.0}. It takes about 500 MB, under NVIDIA's licence."
  rm -rf "$1"
  mkdir -p "$1"
  # The wheels of CUDA 12 lack fatbinary.
  if [[ $(find_conda) || $cuda_version == 12.* ]]; then
    install_cuda_with_conda "$1"
  else
    install_cuda_with_pip "$1"
  fi
  ln -s lib "$1/lib64"
}

# Prints the value of a CMake cache variable.
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

run_cmake() {
  local output
  output=$(cmake -S "$root" -B "$build" -G Ninja "$@" 2>&1) ||
    die "CMake failed:
$output"
}

configure() {
  [[ $(uname -s) == Linux ]] || die "cuclad needs Linux; on Windows, use WSL 2"
  require_packages cmake ninja-build ccache git libboost-context-dev libzstd-dev zlib1g-dev
  require_llvm "clang-$llvm_major" "libclang-$llvm_major-dev" \
    "clang-tools-$llvm_major" "llvm-$llvm_major-dev" "llvm-$llvm_major-tools"
  [[ -x $llvm/bin/clang++ ]] || die "there is no $llvm/bin/clang++"

  [[ $sanitize != ON ]] || require_llvm "libclang-rt-$llvm_major-dev"

  local options=("-DCUCLAD_WERROR=${CUCLAD_WERROR:-OFF}" "-DCUCLAD_SANITIZE=$sanitize")
  [[ -f $build/CMakeCache.txt ]] ||
    options+=("-DCMAKE_C_COMPILER=$llvm/bin/clang"
      "-DCMAKE_CXX_COMPILER=$llvm/bin/clang++" "-DCMAKE_PREFIX_PATH=$llvm"
      "-DCUCLAD_LLVM_MAJOR=$llvm_major")
  if [[ $cuda_version ]]; then
    [[ -e $build/cuda/lib64 ]] || install_cuda "$build/cuda"
    options+=("-DCUCLAD_CUDA_ROOT=$build/cuda")
    export CUDA_HOME=$build/cuda
  fi
  run_cmake "${options[@]}"

  if [[ -z $(cached CUCLAD_CUDA_ROOT) ]]; then
    install_cuda "$build/cuda"
    run_cmake "-DCUCLAD_CUDA_ROOT=$build/cuda"
  fi
}
