/* cuBLAS, on the shim's built-in loops. The netlib programs hold those to their own arithmetic. */
#include <string.h>

#include "core/piece.h"
#include "shim/cpu/builtin.h"
#include "tests/fake_cuda/fake.h"

struct cublasContext {
    cuda_context context;
    cuda_stream stream;
    unsigned math_mode;
};

struct launch {
    struct call call;
    bool loses_precision;
};

static void require_own_handle(cublas_handle handle) {
    fake_require(handle->context == fake_current_context(), "another context's handle");
}

cuda_status cublasCreate_v2(cublas_handle *handle) {
    FAKE_CONTEXT_CALL(NV_CUBLAS_STATUS_ALLOC_FAILED);
    *handle = fake_allocate(sizeof **handle);
    (*handle)->context = fake_current_context();
    return NV_CUDA_SUCCESS;
}

cuda_status cublasSetStream_v2(cublas_handle handle, cuda_stream stream) {
    FAKE_CONTEXT_CALL(NV_CUBLAS_STATUS_EXECUTION_FAILED);
    require_own_handle(handle);
    handle->stream = stream;
    return NV_CUDA_SUCCESS;
}

cuda_status cublasSetMathMode(cublas_handle handle, unsigned mode) {
    FAKE_CONTEXT_CALL(NV_CUBLAS_STATUS_EXECUTION_FAILED);
    require_own_handle(handle);
    handle->math_mode = mode;
    return NV_CUDA_SUCCESS;
}

/* Keeps TF32's ten bits of each mantissa. */
static void truncate_to_tf32(const struct call *call) {
    for (int64_t j = 0; j < call->n; j++) {
        uint32_t *bits = matrix_at(call->matrices[OPERAND_C], call->type, 0, j);
        for (size_t i = 0; i < (size_t)call->m * element_size(call->type) / sizeof *bits; i++)
            bits[i] &= 0xFFFFE000;
    }
}

static void run_launch(void *payload) {
    const struct launch *launch = payload;
    builtin_run(&launch->call);
    if (launch->loses_precision)
        truncate_to_tf32(&launch->call);
}

static void resolve(struct call *call, enum operand operand, char trans, int64_t rows,
                    int64_t cols) {
    struct matrix *matrix = &call->matrices[operand];
    struct rect stored = rect_stored(trans, (struct span){0, rows}, (struct span){0, cols});
    size_t size = element_size(call->type);
    size_t elements = (size_t)((stored.cols.count - 1) * matrix->ld + stored.rows.count);
    fake_require((uintptr_t)matrix->data % size == 0, "a misaligned matrix");
    matrix->data = fake_device_range((uintptr_t)matrix->data, elements * size);
}

static void enqueue(cublas_handle handle, struct call call) {
    static bool has_run;
    if (!has_run)
        fake_tear_down_at_exit();
    has_run = true;

    require_own_handle(handle);
    fake_require(!call_invalid_argument(&call), "an invalid argument to cuBLAS");
    fake_require(call_has_arithmetic(&call), "a kernel with no arithmetic");
    resolve(&call, OPERAND_A, call.trans_a, call.op == OP_GEMM ? call.m : call.k, call.k);
    if (call.op == OP_GEMM)
        resolve(&call, OPERAND_B, call.trans_b, call.k, call.n);
    resolve(&call, OPERAND_C, 'N', call.m, call.n);

    struct launch launch = {call, element_is_single(call.type) &&
                                      handle->math_mode != NV_CUBLAS_PEDANTIC_MATH &&
                                      (handle->math_mode != NV_CUBLAS_DEFAULT_MATH ||
                                       fake_variable("NVIDIA_TF32_OVERRIDE", 0))};
    fake_enqueue(handle->stream, run_launch, &launch, sizeof launch);
}

static char letter(unsigned option, const char *letters) {
    fake_require(option < strlen(letters), "an unknown option to cuBLAS");
    return letters[option];
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_KERNELS(name, element, T)                                                           \
    cuda_status cublas##name##gemm_v2(cublas_handle handle, unsigned trans_a, unsigned trans_b,    \
                                      int m, int n, int k, const T *alpha, const T *a, int lda,    \
                                      const T *b, int ldb, const T *beta, T *c, int ldc) {         \
        FAKE_CONTEXT_CALL(NV_CUBLAS_STATUS_EXECUTION_FAILED);                                      \
        enqueue(handle, (struct call){OP_GEMM,                                                     \
                                      element,                                                     \
                                      letter(trans_a, "NTC"),                                      \
                                      letter(trans_b, "NTC"),                                      \
                                      0,                                                           \
                                      0,                                                           \
                                      0,                                                           \
                                      m,                                                           \
                                      n,                                                           \
                                      k,                                                           \
                                      scalar_at(element, alpha),                                   \
                                      scalar_at(element, beta),                                    \
                                      {{(void *)a, lda}, {(void *)b, ldb}, {c, ldc}}});            \
        return NV_CUDA_SUCCESS;                                                                    \
    }                                                                                              \
    cuda_status cublas##name##trsm_v2(cublas_handle handle, unsigned side, unsigned uplo,          \
                                      unsigned trans, unsigned diag, int m, int n, const T *alpha, \
                                      const T *a, int lda, T *c, int ldc) {                        \
        FAKE_CONTEXT_CALL(NV_CUBLAS_STATUS_EXECUTION_FAILED);                                      \
        enqueue(handle, (struct call){OP_TRSM,                                                     \
                                      element,                                                     \
                                      letter(trans, "NTC"),                                        \
                                      0,                                                           \
                                      letter(side, "LR"),                                          \
                                      letter(uplo, "LU"),                                          \
                                      letter(diag, "NU"),                                          \
                                      m,                                                           \
                                      n,                                                           \
                                      side == NV_CUBLAS_SIDE_LEFT ? m : n,                         \
                                      scalar_at(element, alpha),                                   \
                                      scalar_of(element, 0),                                       \
                                      {{(void *)a, lda}, {NULL, 0}, {c, ldc}}});                   \
        return NV_CUDA_SUCCESS;                                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_KERNELS(S, TYPE_S, float)
DEFINE_KERNELS(D, TYPE_D, double)
DEFINE_KERNELS(C, TYPE_C, struct float2)
DEFINE_KERNELS(Z, TYPE_Z, struct double2)
