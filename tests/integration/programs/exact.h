/* Calls on matrices of small integers, each checked exactly against our own loops. */
#pragma once

#include <cblas.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/integration/programs/check.h"

enum { ROWS = 192, COLS = 160, COUNT = ROWS * COLS, BYTES = COUNT * sizeof(double), WIDTH = 3 };

struct view {
    double *data;
    int rows, cols, ld;
};

static inline struct view whole(double *data) {
    return (struct view){data, ROWS, COLS, ROWS};
}

static inline struct view part(double *data, int row, int col, int rows, int cols) {
    return (struct view){data + row + col * ROWS, rows, cols, ROWS};
}

static inline double small_integer(unsigned *seed) {
    return rand_r(seed) / 16 % 19 - 9;
}

static inline double *fill(double *data, size_t count, unsigned seed) {
    for (size_t i = 0; i < count; i++)
        data[i] = small_integer(&seed);
    return data;
}

static inline double *map(void *address, size_t bytes, int flags) {
    void *mapping = mmap(address, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED);
    return mapping;
}

enum use { USE_GEMV, USE_GEMV_TRANSPOSED, USE_SYMV, USE_GEMM, USE_COUNT };

static inline double element(struct view a, enum use use, int row, int col) {
    bool mirrored = use == USE_GEMV_TRANSPOSED || (use == USE_SYMV && row < col);
    return mirrored ? a.data[col + row * a.ld] : a.data[row + col * a.ld];
}

/* No element of x is zero, so no stale element of A goes unnoticed. */
static inline void use_matrix(struct view a, enum use use, unsigned seed) {
    int order = a.rows < a.cols ? a.rows : a.cols, width = use == USE_GEMM ? WIDTH : 1;
    int m = use == USE_SYMV ? order : use == USE_GEMV_TRANSPOSED ? a.cols : a.rows;
    int k = use == USE_SYMV ? order : use == USE_GEMV_TRANSPOSED ? a.rows : a.cols;
    double x[ROWS * WIDTH] = {0}, y[ROWS * WIDTH];
    for (int i = 0; i < k * width; i++)
        x[i] = small_integer(&seed) + 10;
    if (use == USE_GEMM)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, width, k, 1, a.data, a.ld, x, k,
                    0, y, m);
    else if (use == USE_SYMV)
        cblas_dsymv(CblasColMajor, CblasLower, m, 1, a.data, a.ld, x, 1, 0, y, 1);
    else
        cblas_dgemv(CblasColMajor, use == USE_GEMV ? CblasNoTrans : CblasTrans, a.rows, a.cols, 1,
                    a.data, a.ld, x, 1, 0, y, 1);
    for (int i = 0; i < m * width; i++) {
        for (int l = 0; l < k; l++)
            y[i] -= element(a, use, i % m, l) * x[i / m * k + l];
        check(y[i] == 0, "a product is right");
    }
}

/* C = u v' + beta C, where beta is 0 or 1. */
static inline void overwrite(struct view c, int beta, unsigned seed) {
    double u[ROWS], v[COLS], before = 0, after = 0;
    fill(u, ROWS, seed);
    fill(v, COLS, seed + 1);
    for (int i = 0; i < c.rows * c.cols; i++)
        before += (i + 1) * (beta * element(c, USE_GEMV, i % c.rows, i / c.rows) +
                             u[i % c.rows] * v[i / c.rows]);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, c.rows, c.cols, 1, 1, u, ROWS, v, 1,
                beta, c.data, c.ld);
    for (int i = 0; i < c.rows * c.cols; i++)
        after += (i + 1) * element(c, USE_GEMV, i % c.rows, i / c.rows);
    check(before == after, "a product is right");
}
