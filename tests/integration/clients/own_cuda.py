"""Usage: own_cuda.py M N K BYTES... The program's own CUDA leaves only so much for each dgemm."""

import ctypes
import sys

import blas
import numpy as np

problem = blas.random_problem(np.random.default_rng(0), "dgemm", "NN", *map(int, sys.argv[1:4]))
expected = problem.reference()
driver = ctypes.CDLL("libcuda.so.1")
context, current, memory = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64()
free, total = ctypes.c_size_t(), ctypes.c_size_t()
assert driver.cuInit(0) == driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0

blas.random_problem(np.random.default_rng(0), "dgemm", "NN", 9, 9, 9).solve()
for left in map(int, sys.argv[4:]):
    assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
    taken = ctypes.c_size_t(max(free.value - left, 1))
    assert driver.cuMemAlloc_v2(ctypes.byref(memory), taken) == 0
    blas.assert_close(problem.solve(), expected, left)
    assert driver.cuCtxGetCurrent(ctypes.byref(current)) == 0
    assert current.value == context.value
    assert driver.cuMemFree_v2(memory) == 0
