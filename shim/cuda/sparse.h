/*
 * Runs cuSPARSE's SpMM and SpSM with a CSR operand on a GPU. Each `kernel` is a gemm or a trsm
 * whose dense matrices are in device memory. The rules of gpu.h apply.
 */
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

/* Creates the sparse matrix's descriptors. `block` must already be allocated. */
bool gpu_sparse_describe(struct gpu *gpu, struct gpu_sparse *sparse);

/* Sets `bytes` to the workspace that the kernel needs. */
bool gpu_sparse_workspace(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel,
                          size_t *bytes);

/*
 * Analyses a triangular operand, once `workspace` is allocated. Every later solve must be as wide
 * as the kernel for which that workspace was sized.
 */
bool gpu_sparse_analyse(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel);

/* Submits one operation to the first compute queue. */
bool gpu_sparse_launch(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel);

/* Destroys the descriptors. The owner frees the memory. */
void gpu_sparse_destroy(cuda_context context, struct gpu_sparse *sparse);
