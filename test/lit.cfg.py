"""The test suite's substitutions and features, which docs/testing.md lists."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import lit.formats

# lit defines these before it runs this file.
config: Any
lit_config: Any

source = Path(config.cuclad_source_dir)
build = Path(config.cuclad_build_dir)

config.name = "cuclad"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cu", ".cpp", ".ir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test")

# FileCheck, not, count and split-file are in LLVM's folder.
config.environment["PATH"] = os.pathsep.join(
    [config.llvm_tools_dir, config.environment["PATH"]]
)
for name in ("CUDA_VISIBLE_DEVICES", "CUCLAD_JOBS"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

backend = subprocess.run(
    [source / "tools/dev", "backend"], check=False, stdout=subprocess.PIPE, text=True
).stdout.strip()
if backend not in ("gpu", "sim"):
    lit_config.fatal("cannot tell whether to use the GPU or the simulator")
on_gpu = backend == "gpu"

if config.cuclad_cuda_root:
    config.available_features.update(["cuda", "gpu" if on_gpu else "simulator"])
    nvcc = Path(config.cuclad_cuda_root) / "bin/nvcc"
    if nvcc.exists() and shutil.which("g++"):
        config.available_features.add("nvcc")
        config.substitutions.append(("%nvcc", shlex.quote(str(nvcc))))
if os.uname().machine == "x86_64":
    config.available_features.add("x86")
if "slow" in lit_config.params:
    config.available_features.add("slow")

if config.sanitizer_runtime:
    config.available_features.add("sanitized")
    config.environment["LD_PRELOAD"] = config.sanitizer_runtime
    # Clang frees little at its exit, and takes memory from arenas that our
    # copy of LLVM's allocator would poison. The simulator switches stacks, and
    # has handlers of its own for faults.
    config.environment["ASAN_OPTIONS"] = (
        "detect_leaks=0:allow_user_poisoning=0:detect_container_overflow=0"
        ":detect_stack_use_after_return=0:handle_segv=0:handle_sigfpe=0"
        ":use_sigaltstack=0:allocator_may_return_null=1:malloc_context_size=0"
        ":quarantine_size_mb=32"
    )

cuclad = shlex.quote(str(build / "bin/cuclad++"))
compiler = f"{cuclad} -I{shlex.quote(str(source / 'test/Inputs'))}"
# In a .cpp file, --cuda-host-only would be reported as unused.
parse = (
    f"{compiler} -fsyntax-only"
    " --start-no-unused-arguments --cuda-host-only --end-no-unused-arguments"
)
build_gpu = f"{compiler} -O1"
for name in filter(None, lit_config.params.get("without", "").split(",")):
    build_gpu += f" -Xclang -plugin-arg-clad -Xclang -fno-{name}"
if threshold := lit_config.params.get("inline"):
    build_gpu += f" -Xclang -plugin-arg-clad -Xclang -finline-threshold={threshold}"
if size := lit_config.params.get("parts"):
    build_gpu += f" -Xclang -plugin-arg-clad -Xclang -fpart-size={size}"
build_sim = f"{build_gpu} --cpu"
run_sim = "env CUCLAD_SIM_CHECK=1 CUCLAD_SIM_LEAST_ALIGNMENT=1"
gpu_lock = shlex.quote(str(build / "gpu.lock"))

substitutions = {
    "%cuclad": cuclad,
    "%cuclad-gen": shlex.quote(str(build / "bin/cuclad-gen")),
    "%cuclad-opt": shlex.quote(str(build / "bin/cuclad-opt")),
    "%clangxx": shlex.quote(config.cuclad_clangxx),
    "%build": build_gpu if on_gpu else build_sim,
    "%build-sim": build_sim,
    "%run": f"flock -s {gpu_lock} env" if on_gpu else run_sim,
    "%run-alone": f"flock -x {gpu_lock} env" if on_gpu else run_sim,
    "%run-sim": run_sim,
    "%dump": f"{parse} -Xclang -plugin-arg-clad -Xclang -fdump-derived-fn",
    "%verify": f"{parse} -Xclang -verify",
    "%root": shlex.quote(str(source)),
    "%binary-root": shlex.quote(str(build)),
    "%cuda-root": shlex.quote(config.cuclad_cuda_root),
    "%clang-major": config.llvm_major,
}

# The simulator cannot run these libraries, so it gets stand-ins.
for library, header, stand_in in [
    ("cublas", "cublas_v2.h", "cublas-stand-in.cu"),
    ("nccl", "nccl.h", "nccl-stand-in.cpp"),
]:
    folders = [Path(config.cuclad_cuda_root) / "include", Path("/usr/include")]
    if config.cuclad_cuda_root and any((each / header).exists() for each in folders):
        config.available_features.add(library)
    path = shlex.quote(str(source / "test/Libraries/Inputs" / stand_in))
    substitutions[f"%{library}"] = f"-l{library}" if on_gpu else path

if Path("/usr/include/glm").exists():
    config.available_features.add("glm")
eigen = Path("/usr/include/eigen3")
if eigen.exists():
    config.available_features.add("eigen")
    substitutions["%eigen"] = f"-I{eigen}"

# Any version of the library serves, but Clang looks only for its own.
for runtime in Path("/usr/lib").glob("*/libomp.so.5"):
    folder = build / "test/openmp"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "libomp.so").write_text(f"INPUT({runtime})\n")
    config.available_features.add("openmp")
    substitutions["%openmp"] = f"-fopenmp -L{shlex.quote(str(folder))}"

if shutil.which("mpicc"):
    config.available_features.add("mpi")
    flags = subprocess.check_output(["mpicc", "--showme"], text=True).split()[1:]
    substitutions["%mpi"] = shlex.join(["-DOMPI_SKIP_MPICXX", *flags])
    substitutions["%mpirun"] = (
        "mpirun --allow-run-as-root --oversubscribe --timeout 300"
        " --mca btl self,vader --mca mpi_yield_when_idle 1 -n"
    )
    config.environment.setdefault("HOME", str(build))

# Longest first, or %build would match the start of %build-sim.
for name in sorted(substitutions, key=len, reverse=True):
    config.substitutions.append((name, substitutions[name]))

if "bundle" in lit_config.params:
    sys.path.append(str(source / "tools/dev.d"))
    from bundle_format import BundleFormat

    config.test_format = BundleFormat(
        lit_config.params["bundle"], lit_config.params["bundle_flags"]
    )
