/* A dgemm of small integers, whose exact result is known without doing it again. */
#pragma once

#include "tests/integration/programs/check.h"

#ifndef INTEGER
#define INTEGER int
#endif

/* Declared as C programs do, without Fortran's string lengths. */
void dgemm_(const char *, const char *, const INTEGER *, const INTEGER *, const INTEGER *,
            const double *, const double *, const INTEGER *, const double *, const INTEGER *,
            const double *, double *, const INTEGER *);

struct product {
    INTEGER n;
    double *a, *b, *c;
};

static inline struct product product_new(INTEGER n) {
    size_t count = (size_t)n * (size_t)n;
    double *memory = calloc(3 * count, sizeof *memory);
    CHECK(memory != NULL);
    struct product p = {n, memory, memory + count, memory + 2 * count};
    for (long j = 0; j < n; j++) {
        for (long i = 0; i < n; i++) {
            p.a[i + j * n] = (double)(i + 1);
            p.b[i + j * n] = (double)(i + j);
            p.c[i + j * n] = 1;
        }
    }
    return p;
}

/* C = A B + 2 C */
static inline void product_run(const struct product *p, INTEGER lda) {
    const double one = 1, two = 2;
    dgemm_("N", "N", &p->n, &p->n, &p->n, &one, p->a, &lda, p->b, &p->n, &two, p->c, &p->n);
}

static inline void product_check_and_free(const struct product *p) {
    long n = p->n;
    for (long j = 0; j < n; j++) {
        long column_sum = n * (n - 1) / 2 + n * j;
        for (long i = 0; i < n; i++)
            CHECK(p->c[i + j * n] == (double)((i + 1) * column_sum + 2));
    }
    free(p->a);
}

static inline void multiply(INTEGER n) {
    struct product p = product_new(n);
    product_run(&p, n);
    product_check_and_free(&p);
}
