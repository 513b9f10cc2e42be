/*
 * An ordinary BLAS program on malloc's memory, which times its calls and checks every result.
 * Usage: time_calls [CASE | --new]...   Prints a JSON line for each case. After --new, every call
 * has buffers of its own. It knows gemm, syrk, symm, trmm and trsm.
 */
#include <cblas.h>
#include <complex.h>
#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <sys/resource.h>

#include "core/util/clock.h"
#include "shim/cpu/abi.h"
#include "tests/bench/cases.h"

typedef double complex *vector;

static void *allocate(size_t bytes) {
    void *memory = malloc(bytes);
    require(memory != NULL, "out of memory");
    return memory;
}

static vector zeros(int64_t length) {
    size_t bytes = sizeof(double complex) * (size_t)length;
    return memset(allocate(bytes), 0, bytes);
}

static double noise(uint64_t index) {
    index *= 0x9E3779B97F4A7C15;
    index = (index ^ index >> 32) * 0xD6E8FEB86659FD93;
    return (double)(int32_t)(index >> 32) * 0x1p-32;
}

/* A triangular or symmetric A gets a large diagonal, so that solves are well conditioned. */
static void fill(const struct call *call, enum operand operand, uint64_t seed, double scale) {
    struct rect rect = call_operand_rect(call, operand);
    bool is_sided = operand == OPERAND_A && call_family(call) == FAMILY_SIDED;
    int64_t parts = element_is_complex(call->type) ? 2 : 1, length = rect.rows.count * parts;
    scale = is_sided ? 1 / sqrt((double)call->k) : scale;
#pragma omp parallel for
    for (int64_t j = 0; j < rect.cols.count; j++) {
        void *column = matrix_at(call->matrices[operand], call->type, 0, j);
        for (int64_t i = 0; i < length; i++) {
            double value = is_sided && i == j * parts
                               ? 2
                               : scale * noise((seed << 40) + (uint64_t)(j * length + i));
            if (element_is_single(call->type))
                ((float *)column)[i] = (float)value;
            else
                ((double *)column)[i] = value;
        }
    }
}

/* If the density allows less than one entry per column, only part of the diagonal is filled. */
static struct span pattern_rows(const struct bench_case *bench, int64_t j) {
    int64_t n = bench->call.k, width = (int64_t)(bench->density * (double)n + 0.5);
    if (width == 0)
        return (struct span){j, noise((uint64_t)j) + 0.5 < bench->density * (double)n};
    if (strcmp(bench->pattern, "banded") == 0)
        return width == n ? (struct span){0, n} : span_between(j - width / 2, j + width / 2 + 1);
    return (struct span){j / width * width, width};
}

/* A must be real and square. A triangular factor keeps its diagonal. */
static void sparsify(const struct bench_case *bench) {
    const struct call *call = &bench->call;
#pragma omp parallel for
    for (int64_t j = 0; j < call->k; j++) {
        double *column = matrix_at(call->matrices[OPERAND_A], call->type, 0, j);
        struct span rows = pattern_rows(bench, j);
        for (int64_t i = 0; i < call->k; i++) {
            bool kept = *bench->pattern == 'r'
                            ? noise((uint64_t)(j * call->k + i)) + 0.5 < bench->density
                            : i >= rows.start && i < span_end(rows);
            column[i] = kept || (i == j && call_is_in_place(call)) ? column[i] : 0;
        }
    }
}

static inline double complex element(enum element type, const void *column, int64_t i) {
    if (element_is_single(type))
        return type == TYPE_S ? ((const float *)column)[i] : ((const float complex *)column)[i];
    return type == TYPE_D ? ((const double *)column)[i] : ((const double complex *)column)[i];
}

/* Frees `v`, and returns op(X) v. It uses no BLAS, because BLAS is what it checks. */
static vector times(const struct call *call, enum operand operand, char trans, vector v) {
    struct rect rect = call_operand_rect(call, operand);
    char uplo = call_operand_triangle(call, operand);
    bool symmetric = uplo && !call_is_in_place(call);
    int64_t length = trans == 'N' ? rect.rows.count : rect.cols.count;
    vector product = zeros(length);
#pragma omp parallel for reduction(+ : product[:length]) schedule(dynamic, 16)
    for (int64_t j = 0; j < rect.cols.count; j++) {
        const void *column = matrix_at(call->matrices[operand], call->type, 0, j);
        int64_t first = uplo == 'L' ? j : 0, end = uplo == 'U' ? j + 1 : rect.rows.count;
        for (int64_t i = first; i < end && (symmetric || trans == 'N'); i++)
            product[i] += element(call->type, column, i) * v[j];
        for (int64_t i = first; i < end && (symmetric || trans != 'N'); i++)
            product[j] += symmetric && i == j ? 0 : element(call->type, column, i) * v[i];
    }
    free(v);
    return product;
}

/* Every entry has magnitude 1 or more, so that no column of C escapes the check. */
static vector probe(const struct call *call) {
    vector v = zeros(call->n);
    for (int64_t i = 0; i < call->n; i++)
        v[i] = noise((uint64_t)i) + copysign(1, noise((uint64_t)i));
    return v;
}

static vector sided_times(const struct call *call, enum operand other, vector v) {
    char trans = (char)(call_is_in_place(call) ? call->trans_a : 'N');
    return call->side == 'L' ? times(call, OPERAND_A, trans, times(call, other, 'N', v))
                             : times(call, other, 'N', times(call, OPERAND_A, trans, v));
}

/*
 * Computes from the inputs what the new C times the probe must be. For trsm, it is what the product
 * of A and the new C must give.
 */
static vector expectation(const struct call *call) {
    vector v = probe(call);
    if (call_is_in_place(call))
        return call->op == OP_TRSM ? times(call, OPERAND_C, 'N', v)
                                   : sided_times(call, OPERAND_C, v);
    if (call->op == OP_SYMM)
        v = sided_times(call, OPERAND_B, v);
    else if (call->op == OP_SYRK)
        v = times(call, OPERAND_A, call->trans_a,
                  times(call, OPERAND_A, call->trans_a == 'N' ? 'T' : 'N', v));
    else
        v = times(call, OPERAND_A, call->trans_a, times(call, OPERAND_B, call->trans_b, v));
    if (call_reads_output(call)) {
        vector old = times(call, OPERAND_C, 'N', probe(call));
        for (int64_t i = 0; i < call->m; i++)
            v[i] += element(call->type, &call->beta, 0) * old[i];
        free(old);
    }
    return v;
}

static void check_result(const struct call *call, vector expected) {
    vector got = call->op == OP_TRSM ? sided_times(call, OPERAND_C, probe(call))
                                     : times(call, OPERAND_C, 'N', probe(call));
    double largest = 0, tolerance = element_is_single(call->type) ? 1e-4 : 1e-12;
    for (int64_t i = 0; i < call->m; i++)
        largest = fmax(largest, cabs(expected[i]));
    for (int64_t i = 0; i < call->m; i++)
        require(cabs(got[i] - expected[i]) <= tolerance * largest, "a result is wrong");
    free(got);
    free(expected);
}

static int64_t time_call(void *routine, const struct bench_case *bench, uint64_t seed) {
    const struct call *call = &bench->call;
    for (enum operand i = 0; i < OPERAND_COUNT; i++)
        if (call->matrices[i].data)
            fill(call, i, OPERAND_COUNT * seed + i,
                 i == OPERAND_C && !call_reads_output(call) ? NAN : 1);
    if (*bench->pattern)
        sparsify(bench);
    vector expected = expectation(call);
    int64_t started = clock_ns();
    fortran_call(routine, call);
    int64_t elapsed = clock_ns() - started;
    check_result(call, expected);
    return elapsed;
}

static size_t allocate_operands(struct call *call) {
    size_t total = 0;
    for (enum operand i = 0; i < OPERAND_COUNT; i++) {
        if (i == OPERAND_B && !call_has_b(call))
            continue;
        size_t bytes = (size_t)call_operand_bytes(call, i);
        call->matrices[i] = (struct matrix){allocate(bytes), call_operand_rect(call, i).rows.count};
        total += bytes;
    }
    return total;
}

static void free_operands(const struct call *call) {
    for (enum operand i = 0; i < OPERAND_COUNT; i++)
        free(call->matrices[i].data);
}

static void run_case(struct bench_case *bench, bool uses_new_buffers) {
    char name[16];
    snprintf(name, sizeof name, "%s_", bench->routine);
    void *routine = dlsym(RTLD_DEFAULT, name);
    require(routine != NULL, "no such routine");

    size_t operand_bytes = allocate_operands(&bench->call);
    printf("{\"cpu_kernel\":\"%s\",\"seconds\":[", openblas_get_corename());
    for (int i = 0; i < bench->calls; i++) {
        if (uses_new_buffers && i > 0) {
            free_operands(&bench->call);
            allocate_operands(&bench->call);
        }
        printf("%s%.9f", i ? "," : "",
               (double)time_call(routine, bench, (uint64_t)i) / NS_PER_SECOND);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("],\"peak_bytes\":%ld,\"operand_bytes\":%zu}\n", usage.ru_maxrss * 1024, operand_bytes);
    free_operands(&bench->call);
}

int main(int argc, char **argv) {
    bool uses_new_buffers = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--new") == 0) {
            /* Otherwise malloc would return the same pages again. */
            uses_new_buffers = mallopt(M_MMAP_THRESHOLD, (int)(128 * KIB));
            continue;
        }
        struct bench_case bench = case_of(argv[i]);
        run_case(&bench, uses_new_buffers);
    }
    return 0;
}
