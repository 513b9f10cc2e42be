#include "shim/cuda/sparse.h"

static bool open_handle(struct gpu *gpu) {
    cusparse_handle handle = gpu->sparse_handle;
    if (!gpu_enter(gpu) || (!handle && !CUSPARSE(gpu, cusparseCreate, &handle)))
        return false;
    gpu->sparse_handle = handle;
    return CUSPARSE(gpu, cusparseSetStream, handle, gpu->queues[QUEUE_COMPUTE_0].stream);
}

bool gpu_sparse_describe(struct gpu *gpu, struct gpu_sparse *sparse) {
    const struct csr *csr = &sparse->csr;
    unsigned fill = csr->uplo == 'L' ? NV_CUSPARSE_FILL_MODE_LOWER : NV_CUSPARSE_FILL_MODE_UPPER;
    return open_handle(gpu) &&
           CUSPARSE(gpu, cusparseCreateCsr, &sparse->matrix, csr->rows, csr->cols, csr->nonzeros,
                    pointer_to(sparse->block + csr_starts_offset(csr)),
                    pointer_to(sparse->block + csr_columns_offset(csr)), pointer_to(sparse->block),
                    NV_CUSPARSE_INDEX_32I, NV_CUSPARSE_INDEX_32I, NV_CUSPARSE_INDEX_BASE_ZERO,
                    data_type(csr->type)) &&
           (!csr->uplo || (CUSPARSE(gpu, cusparseSpMatSetAttribute, sparse->matrix,
                                    NV_CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill) &&
                           CUSPARSE(gpu, cusparseSpSM_createDescr, &sparse->analysis)));
}

static enum operand dense_input(const struct gpu_sparse *sparse) {
    return sparse->csr.uplo ? OPERAND_C : sparse->csr.is_on_right ? OPERAND_A : OPERAND_B;
}

static void destroy_dense(struct cusparseDnMatDescr **descriptor) {
    if (*descriptor)
        cuda.cusparseDestroyDnMat(*descriptor);
    *descriptor = NULL;
}

/*
 * cuSPARSE multiplies only from the left, so for an operand on the right we transpose the whole
 * equation. A dense matrix is transposed by describing it as row-major.
 */
static bool describe_dense(struct gpu *gpu, bool is_on_right, const struct call *kernel,
                           enum operand operand, struct cusparseDnMatDescr **descriptor) {
    struct rect stored = call_operand_rect(kernel, operand),
                rect = rect_stored(is_on_right ? 'T' : 'N', stored.rows, stored.cols);
    struct matrix matrix = kernel->matrices[operand];
    destroy_dense(descriptor);
    return CUSPARSE(gpu, cusparseCreateDnMat, descriptor, rect.rows.count, rect.cols.count,
                    matrix.ld, matrix.data, data_type(kernel->type),
                    is_on_right ? NV_CUSPARSE_ORDER_ROW : NV_CUSPARSE_ORDER_COL);
}

static bool describe_both(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel) {
    return describe_dense(gpu, sparse->csr.is_on_right, kernel, dense_input(sparse),
                          &sparse->input) &&
           describe_dense(gpu, sparse->csr.is_on_right, kernel, OPERAND_C, &sparse->output);
}

static unsigned input_operation(const struct gpu_sparse *sparse, const struct call *kernel) {
    int trans = sparse->csr.uplo          ? 'N'
                : sparse->csr.is_on_right ? kernel->trans_a
                                          : kernel->trans_b;
    if (trans == 'C' && element_is_complex(kernel->type))
        return NV_CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
    return trans == 'N' ? NV_CUSPARSE_OPERATION_NON_TRANSPOSE : NV_CUSPARSE_OPERATION_TRANSPOSE;
}

/* cuSPARSE may load a double complex scalar with an aligned instruction. */
struct scalars {
    _Alignas(16) union scalar alpha, beta;
};

#define INPUTS                                                                                \
    gpu->sparse_handle, NV_CUSPARSE_OPERATION_NON_TRANSPOSE, input_operation(sparse, kernel), \
        &scalars.alpha, sparse->matrix, sparse->input
#define PRODUCT \
    INPUTS, &scalars.beta, sparse->output, data_type(kernel->type), NV_CUSPARSE_SPMM_ALG_DEFAULT
#define SOLVE \
    INPUTS, sparse->output, data_type(kernel->type), NV_CUSPARSE_SPSM_ALG_DEFAULT, sparse->analysis

bool gpu_sparse_workspace(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel,
                          size_t *bytes) {
    struct scalars scalars = {kernel->alpha, kernel->beta};
    return gpu_enter(gpu) && describe_both(gpu, sparse, kernel) &&
           (sparse->csr.uplo ? CUSPARSE(gpu, cusparseSpSM_bufferSize, SOLVE, bytes)
                             : CUSPARSE(gpu, cusparseSpMM_bufferSize, PRODUCT, bytes));
}

bool gpu_sparse_analyse(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel) {
    struct scalars scalars = {kernel->alpha, kernel->beta};
    return gpu_enter(gpu) &&
           CUSPARSE(gpu, cusparseSpSM_analysis, SOLVE, pointer_to(sparse->workspace));
}

static bool solve(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel) {
    struct scalars scalars = {kernel->alpha, kernel->beta};
    void *panel = kernel->matrices[OPERAND_C].data;
    return CUSPARSE(gpu, cusparseDnMatSetValues, sparse->input, panel) &&
           CUSPARSE(gpu, cusparseDnMatSetValues, sparse->output, panel) &&
           CUSPARSE(gpu, cusparseSpSM_solve, SOLVE);
}

/* Unlike BLAS, cuSPARSE does not promise to ignore what C holds when beta is 0. */
static bool multiply(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel) {
    struct scalars scalars = {kernel->alpha, kernel->beta};
    struct matrix c = kernel->matrices[OPERAND_C];
    size_t bytes = (size_t)((kernel->n - 1) * c.ld + kernel->m) * element_size(kernel->type);
    return (call_reads_output(kernel) || DRIVER(gpu, cuMemsetD8Async, (uintptr_t)c.data, 0, bytes,
                                                gpu->queues[QUEUE_COMPUTE_0].stream)) &&
           describe_both(gpu, sparse, kernel) &&
           CUSPARSE(gpu, cusparseSpMM, PRODUCT, pointer_to(sparse->workspace));
}

bool gpu_sparse_launch(struct gpu *gpu, struct gpu_sparse *sparse, const struct call *kernel) {
    return gpu_enter(gpu) && (sparse->csr.uplo ? solve : multiply)(gpu, sparse, kernel) &&
           gpu_mark_submitted(gpu, &gpu->queues[QUEUE_COMPUTE_0]);
}

void gpu_sparse_destroy(cuda_context context, struct gpu_sparse *sparse) {
    if (!context_enter(context))
        return;
    destroy_dense(&sparse->input);
    destroy_dense(&sparse->output);
    if (sparse->analysis)
        cuda.cusparseSpSM_destroyDescr(sparse->analysis);
    if (sparse->matrix)
        cuda.cusparseDestroySpMat(sparse->matrix);
}
