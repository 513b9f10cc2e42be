"""Usage: record.py BUILD FOLDER. Writes what a build offers into a release's folder."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BLAS_ON_CPU, Shim, compile_program, on_cpus

GEMM = "dgemm:NN:160:150:140:1"
MIXED = [GEMM, "sgemm:NT:9:8:7:0", "ztrsm:LLNN:90:80:0:0", "csyrk:UT:0:70:90:1", "dsymv:L:90:1:0:0"]
SPARSE = {"mode": "gpu", "sparse_max_density": "6%", "tile": 16}
RANK = {"PMI_RANK": 1, "MPI_LOCALRANKID": 0, "MPI_LOCALNRANKS": 1}
SLOW_CPU = ["manual_clock.c", "slow_blas.c"]
# Each is a client, its arguments, and its settings and variables.
RUNS = [
    ("calls.py", MIXED, {"min_size": 50, "tile": 32, "FAKE_CUDA_DEVICES": 2} | RANK),
    ("calls.py", MIXED, {"mode": "gpu", "engine": "cublasxt", "trsm_mode": "cpu"}),
    ("calls.py", [GEMM, "dgemm:NN:9:9:0:1"], {}),
    ("calls.py", ["cgemm:NN:40:40:40:0"], {"mode": "gpu", "cpu_share": 0.25}),
    ("calls.py", [GEMM], {"mode": "gpu", "CUDA_VISIBLE_DEVICES": ""}),
    ("calls.py", [GEMM], {"mode": "gpu", "device_memory": 100}),
    ("calls.py", [GEMM], {"mode": "gpu", "FAKE_CUDA_FAIL_AT": 5}),
    ("sparse_calls.py", ["extremes"], SPARSE),
    ("sparse_calls.py", ["doubled_in_place"], SPARSE),
    (
        "solver_calls.py",
        ["d", "random,zero_column,near_overflow", 1, "12,12,2"],
        {"mode": "gpu", "SOLVERS": "gesv gesdd"} | BLAS_ON_CPU,
    ),
    ("solver_contract.py", ["overflows"], {"mode": "gpu"} | BLAS_ON_CPU),
    (Path(__file__).resolve().with_name("cached_calls.py"), [], {"mode": "gpu"}),
]


def exported_symbols(build):
    command = ["nm", "-D", "--defined-only", "--format=just-symbols", build / "libblas.so"]
    return subprocess.check_output(command, text=True).split()


def print_config(shim, file=None, **settings):
    """The file stands in for the user's, because only that one may hold lines from `blasx tune`."""
    users = shim.scratch / "config/blasx/blasx.conf"
    users.parent.mkdir(parents=True, exist_ok=True)
    users.write_bytes(file.read_bytes() if file else b"")
    printed = shim.command("config", **{"trace": None, "gpus": None} | settings).stdout
    users.unlink()
    return re.sub(r": /.*/", ": .../", printed)


def trace_lines(shim):
    """The first line of each kind, with the CPU library's folder left out."""
    kinds = {}
    slow_cpu = [compile_program(shim.scratch, source, "-shared") for source in SLOW_CPU]
    long_process = ("until_started.py", ["dsyevd"], {"also": slow_cpu} | BLAS_ON_CPU)
    for client, arguments, settings in [*RUNS, long_process]:
        # On one core the CPU is slow enough for CUDA to be worth starting in the background.
        with on_cpus(1):
            shim.client(client, *arguments, quiet=False, **settings)
        # A rank adds its number to the file's name.
        (trace,) = shim.scratch.glob("trace.jsonl*")
        lines = trace.read_text().splitlines(keepends=True)
        trace.unlink()
        for line in lines:
            record = json.loads(line)
            kind = (record["routine"], record["reason"], record.get("engine"), *record)
            library = record.get("cpu_library", "")
            kinds.setdefault(kind, line.replace(library, Path(library).name))
    return list(kinds.values())


def main():
    build, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    (folder / "symbols.txt").write_text("\n".join(exported_symbols(build)) + "\n")
    shutil.copy(build / "blasx.conf", folder / "shipped.conf")
    with tempfile.TemporaryDirectory() as scratch:
        shim = Shim(build, Path(scratch), on_gpu=False, gpus="all", sanitizer_runtime="")
        for file in folder.glob("*.conf"):
            file.with_suffix(".txt").write_text(print_config(shim, file))
        trace = folder / "trace.jsonl"
        trace.write_text("".join(trace_lines(shim)))
        (folder / "report.txt").write_text(shim.command("report", trace).stdout)


if __name__ == "__main__":
    main()
