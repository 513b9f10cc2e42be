/* How each LAPACK routine is made from cuSOLVER's and cuBLAS's, and what the recipes share. */
#pragma once

#include "shim/backend/lapack/transfer.h"
#include "shim/backend/lapack/values.h"

#define DECLARE_RECIPE(name, id, recipe, ...) void recipe_##recipe(struct solve *solve);
LAPACK_ROUTINES(DECLARE_RECIPE)

/* A new block of the call's type. */
struct view new_matrix(struct solve *solve, int64_t rows, int64_t cols);

/* For the call's right-hand sides. It may have spare columns, which sides_padded includes. */
struct view new_rhs(struct solve *solve, int64_t rows);
struct view rhs_padded(struct view rhs);

struct factor {
    struct view view; /* the triangle is in its top left */
    char uplo, trans, diag;
};

/* `sides`, which comes from new_sides, is divided from the left. */
void substitute(struct solve *solve, struct factor factor, struct view rhs);

/* trsm or trmm, on any matrix. */
void apply_triangle(struct solve *solve, enum operation op, char side, struct factor factor,
                    struct view matrix);

/* product = op(A) X */
void multiply(struct solve *solve, struct view a, char trans, struct view x, struct view product);

/* The same for an A that is stored in one triangle. `op` is symm or hemm, whatever the type. */
void multiply_mirrored(struct solve *solve, enum operation op, struct view a, char uplo,
                       struct view x, struct view product);

struct view new_identity(struct solve *solve, int64_t order);
struct view new_adjoint(struct solve *solve, struct view view);

/* Both triangles of a matrix that is stored in the call's one. `op` is symm or hemm. */
struct view new_mirrored(struct solve *solve, enum operation op, struct view triangle);

/* LAPACK reports an exact zero there, where a GPU would divide by it. */
void require_nonzero(struct solve *solve, struct matrix row, int64_t count);

struct singular {
    struct view u, v;
    struct values values;
};

/* Leaves `a` as it is. With `is_full`, the longer vectors are completed to a square. */
struct singular decompose(struct solve *solve, struct view a, bool vectors, bool is_full);
