/* These steps of a recipe cross the link, through the same pipeline as a BLAS call's transfers. */
#pragma once

#include "shim/backend/lapack/solve.h"

#define WHOLE ((struct triangle){0})

static inline struct triangle stored_triangle(const struct call *call) {
    return (struct triangle){.uplo = call->uplo, .without_diagonal = call->diag == 'U'};
}

static inline struct triangle hermitian_triangle(const struct call *call) {
    return (struct triangle){.uplo = call->uplo, .real_diagonal = element_is_complex(call->type)};
}

static inline struct triangle indefinite_triangle(const struct call *call) {
    return lapack_is_hermitian(call) ? hermitian_triangle(call) : stored_triangle(call);
}

/* Returns a matrix argument of the call, or a vector argument if `ld` is ARG_NONE. */
static inline struct matrix callers_array(const struct solve *solve, enum argument name,
                                          enum argument ld) {
    return (struct matrix){solve->call->lapack->at[name], lapack_integer(solve->call->lapack, ld)};
}

#define CALLERS_A(solve) callers_array(solve, ARG_a, ARG_lda)
#define CALLERS_B(solve) callers_array(solve, ARG_b, ARG_ldb)

/*
 * These move inputs and results. A NaN or an infinity in either leaves the call to the CPU. An
 * upload returns the largest biased exponent that it saw.
 */
int solve_upload(struct solve *solve, struct matrix from, struct triangle triangle, struct view to);
void solve_download(struct solve *solve, struct view from, struct triangle triangle,
                    struct matrix to);

/* This upload also leaves the call to the CPU if LAPACK would rescale the input first. */
int solve_upload_in_range(struct solve *solve, struct matrix from, struct triangle triangle,
                          struct view to);

/* Returns the power of two that brings an element with that biased exponent near 1. */
double scale_for_exponent(enum element type, int exponent);

/*
 * These move our own data, with no exponent scan and no backup. solve_fetch returns packed scratch
 * memory, or NULL unless the solve is live.
 */
void solve_send(struct solve *solve, struct matrix from, struct view to);
void *solve_fetch(struct solve *solve, struct view from);

/* Runs a kernel, and fails the solve unless the kernel's `info` is 0. */
void solve_checked(struct solve *solve, struct solver_kernel kernel);

/*
 * Runs a kernel that may give up, even with an error that looks like a GPU failure. Returns false
 * if it did. The solve goes on if the GPU still works, so the recipe can try another method.
 */
bool solve_try(struct solve *solve, struct solver_kernel kernel);
