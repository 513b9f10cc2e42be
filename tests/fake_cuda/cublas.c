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

static void resolve(struct call *call, enum operand operand) {
    struct matrix *matrix = &call->matrices[operand];
    struct rect stored = call_operand_rect(call, operand);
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
    call_complete_sizes(&call);
    fake_require(!call_invalid_argument(&call), "an invalid argument to cuBLAS");
    fake_require(call_has_arithmetic(&call), "a kernel with no arithmetic");
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        if (operand != OPERAND_B || !call_is_in_place(&call))
            resolve(&call, operand);

    struct launch launch = {call, element_is_single(call.type) &&
                                      handle->math_mode != NV_CUBLAS_PEDANTIC_MATH &&
                                      (handle->math_mode == NV_CUBLAS_TF32_TENSOR_OP_MATH ||
                                       fake_variable("NVIDIA_TF32_OVERRIDE", 0))};
    fake_enqueue(handle->stream, run_launch, &launch, sizeof launch);
}

static char letter(unsigned option, const char *letters) {
    fake_require(option < strlen(letters), "an unknown option to cuBLAS");
    return letters[option];
}

static struct call sided_call(enum operation op, enum element type, unsigned side, unsigned uplo,
                              int m, int n, const void *alpha, struct matrix a, struct matrix c) {
    return (struct call){.op = op,
                         .type = type,
                         .side = letter(side, "LR"),
                         .uplo = letter(uplo, "LU"),
                         .m = m,
                         .n = n,
                         .alpha = scalar_at(type, alpha),
                         .matrices = {[OPERAND_A] = a, [OPERAND_C] = c}};
}

static struct call with_triangle(struct call call, unsigned trans, unsigned diag) {
    call.trans_a = letter(trans, "NTC");
    call.diag = letter(diag, "NU");
    return call;
}

static struct call with_sum(struct call call, struct matrix b, const void *beta) {
    call.matrices[OPERAND_B] = b;
    call.beta = scalar_at(call.type, beta);
    return call;
}

#define MATRIX(x) ((struct matrix){(void *)(x), ld##x})
#define LAUNCH(call)                                      \
    FAKE_CONTEXT_CALL(NV_CUBLAS_STATUS_EXECUTION_FAILED); \
    enqueue(handle, call);                                \
    return NV_CUDA_SUCCESS

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_SYMM(name, op, element, T)                                                       \
    cuda_status name(cublas_handle handle, unsigned side, unsigned uplo, int m, int n,          \
                     const T *alpha, const T *a, int lda, const T *b, int ldb, const T *beta,   \
                     T *c, int ldc) {                                                           \
        LAUNCH(with_sum(sided_call(op, element, side, uplo, m, n, alpha, MATRIX(a), MATRIX(c)), \
                        MATRIX(b), beta));                                                      \
    }

#define DEFINE_KERNELS(name, element, T)                                                           \
    DEFINE_SYMM(cublas##name##symm_v2, OP_SYMM, element, T)                                        \
    cuda_status cublas##name##gemm_v2(cublas_handle handle, unsigned trans_a, unsigned trans_b,    \
                                      int m, int n, int k, const T *alpha, const T *a, int lda,    \
                                      const T *b, int ldb, const T *beta, T *c, int ldc) {         \
        struct call call = {.type = element,                                                       \
                            .trans_a = letter(trans_a, "NTC"),                                     \
                            .trans_b = letter(trans_b, "NTC"),                                     \
                            .m = m,                                                                \
                            .n = n,                                                                \
                            .k = k,                                                                \
                            .alpha = scalar_at(element, alpha),                                    \
                            .matrices = {[OPERAND_A] = MATRIX(a), [OPERAND_C] = MATRIX(c)}};       \
        LAUNCH(with_sum(call, MATRIX(b), beta));                                                   \
    }                                                                                              \
    cuda_status cublas##name##trsm_v2(cublas_handle handle, unsigned side, unsigned uplo,          \
                                      unsigned trans, unsigned diag, int m, int n, const T *alpha, \
                                      const T *a, int lda, T *c, int ldc) {                        \
        LAUNCH(with_triangle(                                                                      \
            sided_call(OP_TRSM, element, side, uplo, m, n, alpha, MATRIX(a), MATRIX(c)), trans,    \
            diag));                                                                                \
    }                                                                                              \
    cuda_status cublas##name##trmm_v2(cublas_handle handle, unsigned side, unsigned uplo,          \
                                      unsigned trans, unsigned diag, int m, int n, const T *alpha, \
                                      const T *a, int lda, const T *b, int ldb, T *c, int ldc) {   \
        fake_require(b == c && ldb == ldc, "trmm out of place is not modelled");                   \
        LAUNCH(with_triangle(                                                                      \
            sided_call(OP_TRMM, element, side, uplo, m, n, alpha, MATRIX(a), MATRIX(c)), trans,    \
            diag));                                                                                \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_KERNELS(S, TYPE_S, float)
DEFINE_KERNELS(D, TYPE_D, double)
DEFINE_KERNELS(C, TYPE_C, struct float2)
DEFINE_KERNELS(Z, TYPE_Z, struct double2)
DEFINE_SYMM(cublasChemm_v2, OP_HEMM, TYPE_C, struct float2)
DEFINE_SYMM(cublasZhemm_v2, OP_HEMM, TYPE_Z, struct double2)
