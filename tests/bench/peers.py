"""Times the libraries that blasx is compared with. One that fails leaves gaps in the table."""

import os
from pathlib import Path
from typing import Any

from cases import Case
from tools import run, warm

NVBLAS_TILES = (512, 1024, 2048, 4096, 8192, 16384)
MAX_CPU_SIZE = 8192


def time_calls(build: Path, calls: dict[Case, int], **variables: Any) -> dict[Case, float]:
    arguments = [case.argument(count) for case, count in calls.items()]
    results = run([build / "bench/time_calls", *arguments], may_fail=True, **variables)
    return {case: warm(result["seconds"]) for case, result in zip(calls, results, strict=False)}


def openblas(build: Path, cases: list[Case]) -> dict[Case, float]:
    return time_calls(
        build, {c: 4 if c.size <= 4096 else 1 for c in cases if c.size <= MAX_CPU_SIZE}
    )


def nvblas_variables(scratch: Path, tile: int) -> dict[str, Any]:
    """Returns the variables that preload NVBLAS, or none if it is not installed."""
    cuda_lib = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"
    library = min(cuda_lib.glob("libnvblas.so*"), default=None)
    if library is None:
        print(f"No NVBLAS in {cuda_lib}; set CUDA_HOME to compare with it.\n")
        return {}
    config = scratch / "nvblas.conf"
    config.write_text(
        f"NVBLAS_LOGFILE {scratch}/nvblas.log\nNVBLAS_CPU_BLAS_LIB libopenblas.so.0\n"
        f"NVBLAS_GPU_LIST ALL\nNVBLAS_TILE_DIM {tile}\nNVBLAS_AUTOPIN_MEM_ENABLED\n"
    )
    return {"LD_PRELOAD": library, "NVBLAS_CONFIG_FILE": config}


def nvblas(build: Path, scratch: Path, cases: list[Case]) -> dict[Case, tuple[float, int]]:
    """Returns each case's best warm time, and the tile that gave it."""
    best: dict[Case, tuple[float, int]] = {}
    for tile in NVBLAS_TILES:
        if not (variables := nvblas_variables(scratch, tile)):
            break
        calls = {
            c: 6 if c.n <= 4096 else 3 if c.n <= 8192 else 2
            for c in cases
            if c.n / 8 < tile < c.n * 2
        }
        for case, seconds in time_calls(build, calls, **variables).items():
            best[case] = min(best.get(case, (seconds, tile)), (seconds, tile))
    return best


def pinned_xt(build: Path, cases: list[Case]) -> dict[Case, tuple[float, int]]:
    """Returns cuBLASXt's best time for each dgemm, and the tile that gave it."""
    products = [case for case in cases if case.routine == "dgemm"]
    results = run(
        [build / "bench/pinned_xt", *(case.argument(3) for case in products)], may_fail=True
    )
    return {c: (x["seconds"], x["tile"]) for c, x in zip(products, results, strict=False)}
