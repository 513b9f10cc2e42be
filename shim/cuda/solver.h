/* cuSOLVER's routines, and the few others that solvers need, on the first compute queue. */
#pragma once

#include "shim/cuda/gpu.h"

/* X(routine). gesvdp is by polar decomposition, and gesvd by QR iteration; both need a tall A. */
#define SOLVER_KERNELS(X) \
    X(getrf)              \
    X(getrs) X(potrf) X(potri) X(sytrf) X(geqrf) X(orgqr) X(ormqr) X(syevd) X(gesvdp) X(gesvd)
#define KERNEL_ENUMERATOR(routine) KERNEL_##routine,

struct solver_kernel {
    enum { SOLVER_KERNELS(KERNEL_ENUMERATOR) } routine;
    struct view a;
    struct view list; /* pivots (of 64 bits, but for sytrf's), tau, or the values */
    struct view b, v; /* right-hand sides or U; and V, or from gesvd its conjugate transpose */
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
bool gpu_view_copy(struct gpu *gpu, struct view from, char trans, struct view to);

/* Also between its columns. */
bool gpu_view_clear(struct gpu *gpu, struct view view);

bool gpu_solver_wait(struct gpu *gpu);
