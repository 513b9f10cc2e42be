#include "shim/cuda/kernels.h"

#include "shim/cuda/loader.h"

static unsigned transpose_of(char trans) {
    return trans == 'N' ? NV_CUBLAS_OP_N : trans == 'T' ? NV_CUBLAS_OP_T : NV_CUBLAS_OP_C;
}

/* The four types' functions differ only in what their pointers point to. */
#define KERNEL(routine, type)                                                          \
    ((void *const[TYPE_COUNT]){cuda.cublasS##routine##_v2, cuda.cublasD##routine##_v2, \
                               cuda.cublasC##routine##_v2, cuda.cublasZ##routine##_v2}[type])

cuda_status kernel_submit(cublas_handle handle, const struct call *call) {
    void *a = call->matrices[OPERAND_A].data, *b = call->matrices[OPERAND_B].data,
         *c = call->matrices[OPERAND_C].data;
    int lda = (int)call->matrices[OPERAND_A].ld, ldb = (int)call->matrices[OPERAND_B].ld,
        ldc = (int)call->matrices[OPERAND_C].ld;
    int m = (int)call->m, n = (int)call->n;
    unsigned trans = transpose_of(call->trans_a);
    unsigned side = call->side == 'L' ? NV_CUBLAS_SIDE_LEFT : NV_CUBLAS_SIDE_RIGHT;
    unsigned uplo = call->uplo == 'L' ? NV_CUBLAS_FILL_MODE_LOWER : NV_CUBLAS_FILL_MODE_UPPER;
    unsigned diag = call->diag == 'U' ? NV_CUBLAS_DIAG_UNIT : NV_CUBLAS_DIAG_NON_UNIT;
    /* cuBLAS may load a double complex scalar with an aligned instruction. */
    _Alignas(16) union scalar alpha = call->alpha, beta = call->beta;

    if (call->op == OP_GEMM) {
        cuda_status (*gemm)(CUBLAS_GEMM_PARAMETERS(void)) = KERNEL(gemm, call->type);
        return gemm(handle, trans, transpose_of(call->trans_b), m, n, (int)call->k, &alpha, a, lda,
                    b, ldb, &beta, c, ldc);
    }
    if (call->op == OP_TRSM) {
        cuda_status (*trsm)(CUBLAS_TRSM_PARAMETERS(void)) = KERNEL(trsm, call->type);
        return trsm(handle, side, uplo, trans, diag, m, n, &alpha, a, lda, c, ldc);
    }
    if (call->op == OP_TRMM) {
        cuda_status (*trmm)(CUBLAS_TRMM_PARAMETERS(void)) = KERNEL(trmm, call->type);
        return trmm(handle, side, uplo, trans, diag, m, n, &alpha, a, lda, c, ldc, c, ldc);
    }
    void *hemm = call->type == TYPE_C ? (void *)cuda.cublasChemm_v2 : (void *)cuda.cublasZhemm_v2;
    cuda_status (*symm)(CUBLAS_SYMM_PARAMETERS(void)) =
        call->op == OP_HEMM ? hemm : KERNEL(symm, call->type);
    return symm(handle, side, uplo, m, n, &alpha, a, lda, b, ldb, &beta, c, ldc);
}
