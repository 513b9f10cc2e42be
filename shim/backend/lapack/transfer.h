/* A recipe's steps that cross the link, through the same pipeline as any other call's. */
#pragma once

#include "shim/backend/lapack/solve.h"

#define WHOLE ((struct triangle){0})

static inline struct triangle hermitian_triangle(const struct call *call) {
    return (struct triangle){.uplo = call->uplo, .real_diagonal = element_is_complex(call->type)};
}

/* A matrix of the caller's, or with ARG_NONE for `ld` one of its vectors. */
static inline struct matrix callers_array(const struct solve *solve, enum argument name,
                                          enum argument ld) {
    return (struct matrix){solve->call->lapack->at[name], lapack_integer(solve->call->lapack, ld)};
}

#define CALLERS_A(solve) callers_array(solve, ARG_a, ARG_lda)
#define CALLERS_B(solve) callers_array(solve, ARG_b, ARG_ldb)

/* Inputs and results. A NaN or an infinity in either leaves the call to the CPU. */
void solve_upload(struct solve *solve, struct matrix from, struct triangle triangle,
                  struct view to);
void solve_download(struct solve *solve, struct view from, struct triangle triangle,
                    struct matrix to);

/* So does an input that LAPACK would rescale first. */
void solve_upload_in_range(struct solve *solve, struct matrix from, struct triangle triangle,
                           struct view to);

/* For our own memory. solve_fetch returns a packed scratch, or NULL unless the solve is live. */
void solve_send(struct solve *solve, struct matrix from, struct view to);
void *solve_fetch(struct solve *solve, struct view from);

/* A kernel whose `info` says whether it broke down. */
void solve_checked(struct solve *solve, struct solver_kernel kernel);

/* The same for one that may give up as if the GPU had failed. False if it did not get through. */
bool solve_try(struct solve *solve, struct solver_kernel kernel);
