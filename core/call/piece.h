/* Cuts a call into smaller calls. The planner and the CPU's take-over share this arithmetic. */
#pragma once

#include "core/call/call.h"

/* Part of one of the whole call's matrices, as it is stored. */
struct region {
    enum operand operand;
    struct rect rect;
};

/* `call` points into the whole call's memory; `regions` says where. Unused ones are empty. */
struct piece {
    struct call call;
    struct region regions[OPERAND_COUNT];
};

/*
 * The gemm that adds the `depth` terms of one product to all of C[out], triangle or not. The piece
 * that starts the first product applies beta.
 */
struct piece piece_of_product(const struct call *call, int product, struct rect out,
                              struct span depth);

/* The routine itself, for those terms. If it is triangular, `out` is a square on the diagonal. */
struct piece piece_of_call(const struct call *call, struct rect out, struct span depth);

/*
 * In a sided call, A mixes C's rows (on the left) or its columns (on the right). The other
 * dimension counts "sides", which are independent of each other.
 */
struct span sided_mixed(const struct call *call, struct rect out);
struct span sided_sides(const struct call *call, struct rect out);
struct rect sided_rect(const struct call *call, struct span mixed, struct span sides);

/* Whether an in-place call must finish its mixed indices from the last to the first. */
bool sided_runs_backwards(const struct call *call);

typedef void piece_visitor(void *context, const struct piece *piece);

/* Visits, in order, the pieces that compute C[out] of a sided call, none deeper than `depth`. */
void sided_pieces(const struct call *call, struct rect out, int64_t depth, piece_visitor *visit,
                  void *context);
