/* cuSOLVER's routines, and the few others that solvers need, on the first compute queue. */
#pragma once

#include "shim/cuda/gpu.h"

/* Integers pass for elements of their size. */
#define TYPE_INT32 TYPE_S
#define TYPE_INT64 TYPE_D

/* A matrix in device memory. */
struct block {
    enum element type;
    cuda_pointer start;
    int64_t rows, cols, ld;
};

static inline struct block block_part(struct block block, struct span rows, struct span cols) {
    size_t offset = (size_t)(cols.start * block.ld + rows.start) * element_size(block.type);
    return (struct block){block.type, block.start + offset, rows.count, cols.count, block.ld};
}

static inline struct block block_top(struct block block, int64_t rows) {
    return block_part(block, (struct span){0, rows}, (struct span){0, block.cols});
}

static inline struct block block_left(struct block block, int64_t cols) {
    return block_part(block, (struct span){0, block.rows}, (struct span){0, cols});
}

/* As a row. */
static inline struct block block_diagonal(struct block block) {
    return (struct block){block.type, block.start, 1, min64(block.rows, block.cols), block.ld + 1};
}

static inline struct matrix block_matrix(struct block block) {
    return gpu_matrix(block.start, block.ld);
}

/* X(routine). gesvdp is by polar decomposition, and gesvd by QR iteration; both need a tall A. */
#define SOLVER_KERNELS(X) \
    X(getrf)              \
    X(getrs) X(potrf) X(potri) X(sytrf) X(geqrf) X(orgqr) X(ormqr) X(syevd) X(gesvdp) X(gesvd)
#define KERNEL_ENUMERATOR(routine) KERNEL_##routine,

struct solver_kernel {
    enum { SOLVER_KERNELS(KERNEL_ENUMERATOR) } routine;
    struct block a;
    struct block list; /* pivots (of 64 bits, but for sytrf's), tau, or the values */
    struct block b, v; /* right-hand sides or U; and V, or from gesvd its conjugate transpose */
    char uplo, trans;
    bool vectors;
    double *perturbation; /* by which gesvdp changed A */
};

struct solver_workspace {
    size_t device_bytes, host_bytes;
    cuda_pointer device, info;
    void *host;
};

/* Also after a kernel has failed, since nothing says what state that leaves the handle in. */
bool gpu_solver_open(struct gpu *gpu);

/* False with no error set means that the kernel is beyond cuSOLVER. Measuring enlarges `workspace`.
 */
bool gpu_solver_measure(struct gpu *gpu, const struct solver_kernel *kernel,
                        struct solver_workspace *workspace);
bool gpu_solver_submit(struct gpu *gpu, const struct solver_kernel *kernel,
                       const struct solver_workspace *workspace);

/* `to` becomes op(from). */
bool gpu_block_copy(struct gpu *gpu, struct block from, char trans, struct block to);

/* Also between its columns. */
bool gpu_block_clear(struct gpu *gpu, struct block block);

bool gpu_solver_wait(struct gpu *gpu);
