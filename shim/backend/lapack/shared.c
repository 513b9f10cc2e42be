#include "core/util/scan.h"
#include "shim/backend/lapack/recipes.h"
#include "shim/plan/cached.h"

struct block matrix_block(struct solve *solve, int64_t rows, int64_t cols) {
    return solve_block(solve, solve->call->type, rows, cols);
}

/* What the spare columns hold affects no other. */
struct block sides_padded(struct block sides) {
    return block_left(sides, sides.cols == 1 ? 1 : max64(sides.cols, MIN_JOINT_SOLVES));
}

struct block sides_block(struct solve *solve, int64_t rows) {
    int64_t count = solve->call->k;
    return block_left(matrix_block(solve, rows, sides_padded((struct block){.cols = count}).cols),
                      count);
}

void apply_triangle(struct solve *solve, enum operation op, char side, struct triangle_of triangle,
                    struct block matrix) {
    solve_blas(solve,
               (struct call){.op = op,
                             .side = side,
                             .uplo = triangle.uplo,
                             .trans_a = triangle.trans,
                             .diag = triangle.diag},
               triangle.block, (struct block){0}, matrix);
}

void substitute(struct solve *solve, struct triangle_of triangle, struct block sides) {
    if (sides.cols > MAX_SINGLE_SOLVES) {
        apply_triangle(solve, OP_TRSM, 'L', triangle, sides_padded(sides));
        return;
    }
    for (int64_t j = 0; j < sides.cols; j++)
        apply_triangle(solve, OP_TRSM, 'L', triangle,
                       block_part(sides, (struct span){0, sides.rows}, (struct span){j, 1}));
}

void multiply(struct solve *solve, struct block a, char trans, struct block x,
              struct block product) {
    solve_blas(solve, (struct call){.op = OP_GEMM, .trans_a = trans, .trans_b = 'N'}, a, x,
               product);
}

void multiply_mirrored(struct solve *solve, enum operation op, struct block a, char uplo,
                       struct block x, struct block product) {
    struct call options = {
        .op = element_is_complex(a.type) ? op : OP_SYMM, .side = 'L', .uplo = uplo};
    solve_blas(solve, options, a, x, product);
}

struct block identity_block(struct solve *solve, int64_t order) {
    struct block identity = matrix_block(solve, order, order);
    union scalar one = scalar_of(identity.type, 1);
    solve_clear(solve, identity);
    solve_send(solve, (struct matrix){&one, 0}, block_diagonal(identity));
    return identity;
}

struct block adjoint_block(struct solve *solve, struct block block) {
    struct block adjoint = matrix_block(solve, block.cols, block.rows);
    solve_copy(solve, block, 'C', adjoint);
    return adjoint;
}

struct block mirrored_block(struct solve *solve, enum operation op, struct block triangle) {
    struct block whole = matrix_block(solve, triangle.rows, triangle.rows);
    multiply_mirrored(solve, op, triangle, solve->call->uplo, identity_block(solve, triangle.rows),
                      whole);
    return whole;
}

void require_nonzero(struct solve *solve, struct matrix row, int64_t count) {
    enum element type = solve->call->type;
    size_t nonzeros = 0;
    if (!solve_is_live(solve))
        return;
    for (int64_t i = 0; i < count; i++)
        nonzeros += elements_find_nonzeros(type, matrix_at(row, type, 0, i), 1, NULL, 0);
    solve_require(solve, nonzeros == (size_t)count, REASON_BREAKDOWN);
}
