#include "core/piece.h"

#include "core/arith.h"

struct span span_slice(struct span span, int64_t offset, int64_t count) {
    return (struct span){span.start + offset, min64(count, span.count - offset)};
}

struct rect rect_stored(char trans, struct span rows, struct span cols) {
    return trans == 'N' ? (struct rect){rows, cols} : (struct rect){cols, rows};
}

static void piece_use(struct piece *piece, enum operand role, const struct call *whole,
                      enum operand operand, struct rect rect) {
    struct matrix matrix = whole->matrices[operand];
    piece->regions[role] = (struct region){operand, rect};
    piece->call.matrices[role] = (struct matrix){
        matrix_at(matrix, whole->type, rect.rows.start, rect.cols.start), matrix.ld};
}

static struct piece piece_for_output(const struct call *whole, struct rect out, int64_t k) {
    struct piece piece = {.call = *whole};
    piece.call.m = out.rows.count;
    piece.call.n = out.cols.count;
    piece.call.k = k;
    piece_use(&piece, OPERAND_C, whole, OPERAND_C, out);
    return piece;
}

struct piece piece_of_gemm(const struct call *gemm, struct rect out, struct span depth,
                           bool first) {
    struct piece piece = piece_for_output(gemm, out, depth.count);
    piece_use(&piece, OPERAND_A, gemm, OPERAND_A, rect_stored(gemm->trans_a, out.rows, depth));
    piece_use(&piece, OPERAND_B, gemm, OPERAND_B, rect_stored(gemm->trans_b, depth, out.cols));
    if (!first)
        piece.call.beta = scalar_of(gemm->type, 1);
    return piece;
}

bool trsm_runs_forward(const struct call *trsm) {
    bool acts_as_lower = (trsm->uplo == 'L') == (trsm->trans_a == 'N');
    return acts_as_lower == (trsm->side == 'L');
}

struct span trsm_unknowns(const struct call *trsm, struct rect out) {
    return trsm->side == 'L' ? out.rows : out.cols;
}

struct rect trsm_rect(const struct call *trsm, struct span unknowns, struct span sides) {
    return trsm->side == 'L' ? (struct rect){unknowns, sides} : (struct rect){sides, unknowns};
}

struct span trsm_solved_before(const struct call *trsm, struct rect out) {
    struct span unknowns = trsm_unknowns(trsm, out);
    if (trsm_runs_forward(trsm))
        return (struct span){0, unknowns.start};
    return (struct span){span_end(unknowns), trsm->k - span_end(unknowns)};
}

struct piece piece_of_trsm_update(const struct call *trsm, struct rect out, struct span solved,
                                  bool first) {
    struct piece piece = piece_for_output(trsm, out, solved.count);
    piece.call.op = OP_GEMM;
    piece.call.alpha = scalar_of(trsm->type, -1);
    piece.call.beta = first ? trsm->alpha : scalar_of(trsm->type, 1);
    if (trsm->side == 'L') {
        piece.call.trans_b = 'N';
        piece_use(&piece, OPERAND_A, trsm, OPERAND_A, rect_stored(trsm->trans_a, out.rows, solved));
        piece_use(&piece, OPERAND_B, trsm, OPERAND_C, (struct rect){solved, out.cols});
    } else {
        piece.call.trans_a = 'N';
        piece.call.trans_b = trsm->trans_a;
        piece_use(&piece, OPERAND_A, trsm, OPERAND_C, (struct rect){out.rows, solved});
        piece_use(&piece, OPERAND_B, trsm, OPERAND_A, rect_stored(trsm->trans_a, solved, out.cols));
    }
    return piece;
}

struct piece piece_of_trsm_solve(const struct call *trsm, struct rect out, bool first) {
    struct span unknowns = trsm_unknowns(trsm, out);
    struct piece piece = piece_for_output(trsm, out, unknowns.count);
    piece_use(&piece, OPERAND_A, trsm, OPERAND_A, (struct rect){unknowns, unknowns});
    if (!first)
        piece.call.alpha = scalar_of(trsm->type, 1);
    return piece;
}
