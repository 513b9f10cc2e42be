/* gemm and trsm with a compressed operand: the other one streams past it, a panel for each kernel.
 */
#include "shim/plan/sparse.h"

#include "shim/plan/schedules.h"

enum { RING_LENGTH = 4, PANEL_OF_CHAIN = 512, NARROWEST_SOLVE = 128, FLOPS_PER_TERM = 8 };

#define SECONDS_PER_CALL 700e-6
#define SCAN_SPEED 1.4           /* times the host's copy rate, since it only reads */
#define SECONDS_TO_ARRANGE 22e-9 /* each nonzero */
/* For each nonzero and side, in double precision. */
#define SECONDS_SCATTERED 5.8e-12
#define SECONDS_CLUSTERED 2.6e-12
#define SECONDS_ON_RIGHT 1e-12
#define SECONDS_TO_SOLVE 26e-12
#define SECONDS_PER_LINK_OF_CHAIN 6e-6 /* for each panel, and once more for the analysis */

static struct span sides_of(const struct call *call, enum operand sparse) {
    return (struct span){0, call_acts_on_right(call, sparse) ? call->m : call->n};
}

static struct piece panel_piece(const struct call *call, enum operand sparse, struct span sides) {
    struct rect out = call_operand_rect(call, OPERAND_C);
    *(call_acts_on_right(call, sparse) ? &out.rows : &out.cols) = sides;
    struct piece piece = piece_of_call(call, out, (struct span){0, call->k});
    piece.regions[sparse].rect = (struct rect){{0, 0}, {0, 0}};
    if (call->op == OP_TRSM)
        piece.regions[OPERAND_B] = piece.regions[OPERAND_A];
    return piece;
}

/* An analysis holds for one width, so solves keep to a few, however many sides there are. */
static int64_t panel_width(const struct call *call, enum operand sparse, int64_t tile) {
    int64_t sides = sides_of(call, sparse).count;
    int64_t width = triangle_panel(call->type, sides, tile);
    if (call->op == OP_TRSM)
        return tile || sides > NARROWEST_SOLVE ? width : NARROWEST_SOLVE;
    return divide_up(sides, divide_up(sides, width));
}

bool schedule_sparse(struct builder *builder, const struct call *call, struct share share,
                     const struct plan_target *target) {
    (void)share;
    enum operand sparse = target->sparsity->operand,
                 dense = sparse == OPERAND_A ? OPERAND_B : OPERAND_A;
    struct span sides = sides_of(call, sparse);
    struct ring_shape shapes[OPERAND_COUNT];
    int64_t width = panel_width(call, sparse, target->tile);
    for (;; width = divide_up(width, 2)) {
        struct piece widest = panel_piece(call, sparse, (struct span){0, width});
        for (enum operand role = 0; role < OPERAND_COUNT; role++)
            shapes[role] = ring_shape_for(widest.regions[role].rect,
                                          min64(RING_LENGTH, divide_up(sides.count, width)));
        if (rings_bytes(call->type, shapes, OPERAND_COUNT) <= target->memory)
            break;
        if (width == 1)
            return false;
    }
    builder->plan->sparse_width = width;
    struct ring rings[OPERAND_COUNT];
    rings_create(builder, shapes, OPERAND_COUNT, rings);
    for (int64_t j = 0; j < sides.count && !builder->failed; j += width) {
        struct piece piece = panel_piece(call, sparse, span_slice(sides, j, width));
        struct window windows[OPERAND_COUNT];
        for (enum operand role = 0; role < OPERAND_COUNT; role++)
            windows[role] = ring_take(&rings[role], piece.regions[role].rect);
        builder_upload(builder, windows[dense], piece.regions[dense]);
        if (call_reads_output(call))
            builder_upload(builder, windows[OPERAND_C], piece.regions[OPERAND_C]);
        builder_kernel(builder, QUEUE_COMPUTE_0, &piece, windows);
        builder_download(builder, windows[OPERAND_C], piece.regions[OPERAND_C]);
    }
    return true;
}

static double seconds_per_term(const struct call *call, const struct sparsity *sparsity) {
    if (call->op == OP_TRSM)
        return SECONDS_TO_SOLVE;
    if (call_acts_on_right(call, sparsity->operand))
        return SECONDS_ON_RIGHT;
    return SECONDS_SCATTERED + (SECONDS_CLUSTERED - SECONDS_SCATTERED) * sparsity->clustered;
}

double sparse_seconds(const struct call *call, const struct sparsity *sparsity,
                      const struct machine *machine, double speed, int64_t tile) {
    double size = (double)element_size(call->type),
           area = (double)rect_area(call_operand_rect(call, sparsity->operand));
    double nonzeros = sparsity->density * area,
           sides = (double)sides_of(call, sparsity->operand).count;
    double panels = larger(sides / (double)panel_width(call, sparsity->operand, tile), 1);
    double compression =
        area * size / (call->op == OP_TRSM ? 2 : 1) / (SCAN_SPEED * machine->host) +
        nonzeros * SECONDS_TO_ARRANGE;

    double down = (double)call_output_bytes(call);
    double up = (call_reads_output(call) ? down : 0) +
                (call->op == OP_GEMM ? sides * (double)call->k * size : 0);
    double copies = larger(larger(up, down) / machine->cards[0].link, (up + down) / machine->host);
    double per_term =
        larger(seconds_per_term(call, sparsity) * larger(size / sizeof(double), 1) / speed,
               FLOPS_PER_TERM / machine->cards[0].flops);
    double kernels = nonzeros * sides * per_term + (double)sparsity->chain *
                                                       SECONDS_PER_LINK_OF_CHAIN *
                                                       (1 + larger(panels, sides / PANEL_OF_CHAIN));
    return SECONDS_PER_CALL + compression + overlapped(copies, kernels, panels) + copies / panels;
}
