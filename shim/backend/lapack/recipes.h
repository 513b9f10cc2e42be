/* How each LAPACK routine is made from cuSOLVER's and cuBLAS's, and what the recipes share. */
#pragma once

#include "shim/backend/lapack/transfer.h"
#include "shim/backend/lapack/values.h"

#define DECLARE_RECIPE(name, id, recipe, ...) void recipe_##recipe(struct solve *solve);
LAPACK_ROUTINES(DECLARE_RECIPE)

/* A new block of the call's type. */
struct block matrix_block(struct solve *solve, int64_t rows, int64_t cols);

/* For the call's right-hand sides. It may have spare columns, which sides_padded includes. */
struct block sides_block(struct solve *solve, int64_t rows);
struct block sides_padded(struct block sides);

struct triangle_of {
    struct block block; /* the triangle is in its top left */
    char uplo, trans, diag;
};

/* `sides`, which comes from sides_block, is divided from the left. */
void substitute(struct solve *solve, struct triangle_of triangle, struct block sides);

/* trsm or trmm, on any matrix. */
void apply_triangle(struct solve *solve, enum operation op, char side, struct triangle_of triangle,
                    struct block matrix);

/* product = op(A) X */
void multiply(struct solve *solve, struct block a, char trans, struct block x,
              struct block product);

/* The same for an A that is stored in one triangle. `op` is symm or hemm, whatever the type. */
void multiply_mirrored(struct solve *solve, enum operation op, struct block a, char uplo,
                       struct block x, struct block product);

struct block identity_block(struct solve *solve, int64_t order);
struct block adjoint_block(struct solve *solve, struct block block);

/* Both triangles of a matrix that is stored in the call's one. `op` is symm or hemm. */
struct block mirrored_block(struct solve *solve, enum operation op, struct block triangle);

/* LAPACK reports an exact zero there, where a GPU would divide by it. */
void require_nonzero(struct solve *solve, struct matrix row, int64_t count);

struct singular {
    struct block u, v;
    struct values values;
};

/* Leaves `a` as it is. With `is_full`, the longer vectors are completed to a square. */
struct singular decompose(struct solve *solve, struct block a, bool vectors, bool is_full);
