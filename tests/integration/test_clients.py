"""Everyday work gives the same numbers with blasx. heavy_clients.py has the rest."""

import shutil
import sys

import pytest
from harness import EVERYDAY

NUMPY = "dgemm zgemm dsyrk dgemv dgesv dpotrf dsyevd dgesdd dgeqrf dorgqr dgelsd"
SCIPY = "dgemm dgemv dgetrf dgetrs dpotrf dpotrs dsyevr dgesdd"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("numpy", NUMPY),
        ("scipy", SCIPY),
        pytest.param("scikit_learn", "dgemm dgemv dgesdd dgelsd", marks=pytest.mark.uninstrumented),
    ],
    ids=lambda value: value.split()[0],
)
def test_python_from_pip(shim, name, expected):
    shim.compare(expected, sys.executable, EVERYDAY / f"with_{name}.py")


def test_a_gfortran_program(shim, program):
    shim.needs(shutil.which("gfortran"), "gfortran")
    shim.compare(
        "dgemm dsyrk dsyev dgesv", program("everyday.f90", "-fexternal-blas", "-llapack", "-lblas")
    )
