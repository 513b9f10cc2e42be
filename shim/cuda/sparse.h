/* A compressed operand on a GPU, and cuSPARSE's kernels on it. Calls are in device memory. */
#pragma once

#include "core/call/csr.h"
#include "shim/cuda/gpu.h"

struct gpu_sparse {
    struct csr csr;
    cuda_pointer block, workspace; /* the owner allocates these */
    struct cusparseSpMatDescr *matrix;
    struct cusparseDnMatDescr *input, *output;
    struct cusparseSpSMDescr *analysis;
};

/* Once `block` is allocated. */
bool gpu_sparse_describe(struct gpu *gpu, struct gpu_sparse *sparse);

bool gpu_sparse_workspace(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel,
                          size_t *bytes);

/* For a factor, with its workspace. Every later solve is as wide as the kernel that sized that. */
bool gpu_sparse_analyse(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel);

/* Submits one operation to the first compute queue. */
bool gpu_sparse_launch(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel);

/* The descriptions, not the memory. */
void gpu_sparse_destroy(cuda_context context, struct gpu_sparse *sparse);
