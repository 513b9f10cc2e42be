/*
 * An ordinary BLAS program on malloc's memory, which times its calls and checks every result.
 *
 * Usage: time_calls CASE...   where a case is ROUTINE:OPTIONS:M:N:K:CALLS, as in
 * dgemm:NT:4096:4096:4096:5 or dtrsm:LLN:4096:4096:4096:5. Prints a JSON line for each.
 */
#include <cblas.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "core/clock.h"
#include "shim/cpu/signatures.h"

void sgemm_(FORTRAN_PARAMETERS_gemm), dgemm_(FORTRAN_PARAMETERS_gemm);
void strsm_(FORTRAN_PARAMETERS_trsm), dtrsm_(FORTRAN_PARAMETERS_trsm);

struct matrix {
    void *data;
    int rows, cols;
    bool single;
};

struct problem {
    char routine[8], options[4];
    int m, n, k, calls;
    bool solves;
    struct matrix a, b, c;
};

static void *allocate(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) {
        perror("time_calls");
        exit(1);
    }
    return memory;
}

static double *zeros(int length) {
    size_t bytes = sizeof(double) * (size_t)length;
    return memset(allocate(bytes), 0, bytes);
}

static struct matrix matrix_new(bool single, bool transposed, int rows, int cols) {
    void *data = allocate((size_t)rows * (size_t)cols * (single ? sizeof(float) : sizeof(double)));
    return (struct matrix){data, transposed ? cols : rows, transposed ? rows : cols, single};
}

static double noise(uint64_t index) {
    index *= 0x9E3779B97F4A7C15;
    index = (index ^ index >> 32) * 0xD6E8FEB86659FD93;
    return (double)(int32_t)(index >> 32) * 0x1p-32;
}

/* Element (i, j) becomes scale * noise, plus `diagonal` where i = j, but 0 outside `uplo`. */
static void fill(struct matrix x, uint64_t seed, double scale, double diagonal, char uplo) {
#pragma omp parallel for
    for (int j = 0; j < x.cols; j++) {
        for (int i = 0; i < x.rows; i++) {
            size_t at = (size_t)j * (size_t)x.rows + (size_t)i;
            bool outside = (uplo == 'L' && i < j) || (uplo == 'U' && i > j);
            double value = outside ? 0 : scale * noise((seed << 40) + at) + (i == j ? diagonal : 0);
            if (x.single)
                ((float *)x.data)[at] = (float)value;
            else
                ((double *)x.data)[at] = value;
        }
    }
}

/* Frees `v`, and returns op(x) v. Our own loops: the check must not rest on what it checks. */
static double *times(struct matrix x, char trans, double *v) {
    int length = trans == 'N' ? x.rows : x.cols;
    double *product = zeros(length);
#pragma omp parallel for reduction(+ : product[:length])
    for (int j = 0; j < x.cols; j++) {
        for (int i = 0; i < x.rows; i++) {
            size_t at = (size_t)j * (size_t)x.rows + (size_t)i;
            double value = x.single ? ((float *)x.data)[at] : ((double *)x.data)[at];
            product[trans == 'N' ? i : j] += value * v[trans == 'N' ? j : i];
        }
    }
    free(v);
    return product;
}

/* Entries of magnitude 1 or more, so that no column of C escapes the check. */
static double *probe(int length) {
    double *v = zeros(length);
    for (int i = 0; i < length; i++)
        v[i] = noise((uint64_t)i) + copysign(1, noise((uint64_t)i));
    return v;
}

static void require_close(const struct problem *p, double *got, double *expected) {
    double largest = 0, tolerance = p->c.single ? 1e-4 : 1e-12;
    for (int i = 0; i < p->m; i++)
        largest = fmax(largest, fabs(expected[i]));
    for (int i = 0; i < p->m; i++) {
        if (!(fabs(got[i] - expected[i]) <= tolerance * largest)) {
            fprintf(stderr, "time_calls: %s is wrong in row %d\n", p->routine, i);
            exit(1);
        }
    }
    free(got);
    free(expected);
}

static const void *scalar(const struct problem *p, int zero_or_one) {
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    return p->c.single ? (const void *)&singles[zero_or_one] : &doubles[zero_or_one];
}

static int64_t time_gemm(const struct problem *p, uint64_t seed) {
    const char *trans = p->options;
    fill(p->a, seed, 1, 0, 0);
    fill(p->b, seed + 1, 1, 0, 0);
    fill(p->c, 0, NAN, 0, 0);
    int64_t started = clock_ns();
    (p->c.single ? sgemm_ : dgemm_)(&trans[0], &trans[1], &p->m, &p->n, &p->k, scalar(p, 1),
                                    p->a.data, &p->a.rows, p->b.data, &p->b.rows, scalar(p, 0),
                                    p->c.data, &p->m, 1, 1);
    int64_t elapsed = clock_ns() - started;
    require_close(p, times(p->c, 'N', probe(p->n)),
                  times(p->a, trans[0], times(p->b, trans[1], probe(p->n))));
    return elapsed;
}

static int64_t time_trsm(const struct problem *p, uint64_t seed) {
    const char *side = &p->options[0], *uplo = &p->options[1], *trans = &p->options[2];
    fill(p->a, seed, 1 / sqrt(p->k), 2, *uplo);
    fill(p->c, seed + 1, 1, 0, 0);
    double *expected = times(p->c, 'N', probe(p->n));
    int64_t started = clock_ns();
    (p->c.single ? strsm_ : dtrsm_)(side, uplo, trans, "N", &p->m, &p->n, scalar(p, 1), p->a.data,
                                    &p->k, p->c.data, &p->m, 1, 1, 1, 1);
    int64_t elapsed = clock_ns() - started;
    require_close(p,
                  *side == 'L' ? times(p->a, *trans, times(p->c, 'N', probe(p->n)))
                               : times(p->c, 'N', times(p->a, *trans, probe(p->n))),
                  expected);
    return elapsed;
}

static size_t matrix_bytes(struct matrix x) {
    return (size_t)x.rows * (size_t)x.cols * (x.single ? sizeof(float) : sizeof(double));
}

static void run_case(struct problem *p) {
    bool single = p->routine[0] == 's';
    p->a = p->solves ? matrix_new(single, false, p->k, p->k)
                     : matrix_new(single, p->options[0] != 'N', p->m, p->k);
    p->b = p->solves ? (struct matrix){0} : matrix_new(single, p->options[1] != 'N', p->k, p->n);
    p->c = matrix_new(single, false, p->m, p->n);

    printf("{\"cpu_kernel\":\"%s\",\"seconds\":[", openblas_get_corename());
    for (int i = 0; i < p->calls; i++) {
        int64_t elapsed = (p->solves ? time_trsm : time_gemm)(p, 2 * (uint64_t)i + 1);
        printf("%s%.9f", i ? "," : "", (double)elapsed / NS_PER_SECOND);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("],\"peak_bytes\":%ld,\"operand_bytes\":%zu}\n", usage.ru_maxrss * 1024,
           matrix_bytes(p->a) + matrix_bytes(p->b) + matrix_bytes(p->c));
    free(p->a.data);
    free(p->b.data);
    free(p->c.data);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        struct problem p = {0};
        if (sscanf(argv[i], "%7[a-z]:%3[A-Z]:%d:%d:%d:%d", p.routine, p.options, &p.m, &p.n, &p.k,
                   &p.calls) != 6) {
            fprintf(stderr, "time_calls: %s is not ROUTINE:OPTIONS:M:N:K:CALLS\n", argv[i]);
            return 2;
        }
        p.solves = strcmp(p.routine + 1, "trsm") == 0;
        run_case(&p);
    }
    return 0;
}
