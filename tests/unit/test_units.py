"""Runs the C unit tests, so that one summary counts everything."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@pytest.mark.parametrize("name", sorted(source.stem for source in HERE.glob("test_*.c")))
def test_unit(build, name):
    subprocess.run([build / "unit" / name], cwd=ROOT, check=True)


def test_cuda_declarations_match_the_toolkits_headers():
    include = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
    if not (include / "cublas_v2.h").exists() and not os.environ.get("CI"):
        pytest.skip(f"no CUDA toolkit headers in {include}")
    source = HERE / "check_cuda_headers.c"
    subprocess.run(["cc", "-fsyntax-only", f"-I{ROOT}", "-isystem", include, source], check=True)
