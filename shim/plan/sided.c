/*
 * Schedules trsm, trmm, symm and hemm. The matrix that A is applied to stays on the GPU, one block
 * of right-hand sides at a time, while C is computed and downloaded panel by panel. Each panel
 * needs a diagonal block of A and the "strip" of A beside it. Every kernel spans all the right-hand
 * sides of a block, because cuBLAS's triangular kernels are slow on few.
 */
#include "shim/plan/schedules.h"

enum {
    RING_LENGTH = 4,
    STEPS_WANTED = 2 * MIN_PANELS,
    PANELS_PER_UPDATE = 16,
    MIN_SIDES = 1024,
    WIDEST_SOLVE = 1024,
    SHALLOWEST_PART = 2048, /* of a strip; a shallower one saves less than its launch costs */
    RINGS_SHARE = 4,        /* when memory is short, A gets a quarter of it */
};

enum sided_ring { INPUT, OUTPUT, STRIP, MIRRORED_STRIP, DIAGONAL, SIDED_RING_COUNT };

struct layout {
    int64_t panel;      /* mixed indices finished in one step */
    int64_t depth;      /* mixed indices that one update reads */
    int64_t sides;      /* in one block */
    int64_t inputs;     /* blocks on the GPU at a time */
    bool keep_triangle; /* all of A stays on the GPU, in STRIP's one buffer */
};

struct schedule {
    struct builder *builder;
    const struct call *call;
    struct layout layout;
    struct ring rings[SIDED_RING_COUNT];
    struct buffer_ref input, output, triangle;
    enum queue queue;
};

static void ring_shapes(const struct call *call, const struct layout *layout,
                        struct ring_shape shapes[SIDED_RING_COUNT]) {
    struct span all = {0, call->k}, panel = {0, layout->panel}, sides = {0, layout->sides};
    int64_t panels = divide_up(call->k, layout->panel);
    shapes[INPUT] = ring_shape_for(sided_rect(call, all, sides), layout->inputs);
    shapes[OUTPUT] =
        ring_shape_for(sided_rect(call, panel, sides), call_is_in_place(call) ? 0 : RING_LENGTH);
    if (layout->keep_triangle) {
        shapes[STRIP] = ring_shape_for((struct rect){all, all}, 1);
        shapes[MIRRORED_STRIP] = shapes[DIAGONAL] = (struct ring_shape){0};
        return;
    }
    struct rect strip = sided_rect(call, panel, (struct span){0, layout->depth});
    bool symmetric = !call_is_in_place(call), transposed = !symmetric && call->trans_a != 'N';
    int64_t strips = panels > 1 ? RING_LENGTH : 0;
    shapes[STRIP] = ring_shape_for(strip, transposed ? 0 : strips);
    shapes[MIRRORED_STRIP] = ring_shape_for(rect_stored('T', strip.rows, strip.cols),
                                            transposed || symmetric ? strips : 0);
    shapes[DIAGONAL] = ring_shape_for((struct rect){panel, panel}, min64(RING_LENGTH, panels));
}

static bool fits(const struct call *call, const struct layout *layout, int64_t memory) {
    struct ring_shape shapes[SIDED_RING_COUNT];
    ring_shapes(call, layout, shapes);
    return rings_bytes(call->type, shapes, SIDED_RING_COUNT) <= memory;
}

/* On the left a panel is a few rows, and copying such short runs limits a large solve. */
static int64_t panel_for(const struct call *call, int64_t tile) {
    int64_t panel = triangle_panel(call->type, call->k, tile);
    bool can_double = !tile && call->op == OP_TRSM && call->side == 'L' &&
                      2 * panel <= min64(call->k / STEPS_WANTED, WIDEST_SOLVE);
    return can_double ? 2 * panel : panel;
}

/* trsm updates with one part of a strip while the next is uploaded, unless that shortens runs. */
static int64_t strip_part(const struct call *call, int64_t panel) {
    if (call->op != OP_TRSM || call_sums_down_columns(call, OPERAND_A))
        return call->k;
    return round_up(max64(call->k / MIN_PANELS, SHALLOWEST_PART), panel);
}

/*
 * With ample memory, the right-hand sides are split into blocks only so that copies overlap
 * kernels. trsm overlaps them within a block if it has enough panels. The other routines need a
 * block's whole input for their first panel.
 */
static struct layout ample_memory_layout(const struct call *call, int64_t sides, int64_t tile) {
    int64_t panel = min64(panel_for(call, tile), call->k);
    int64_t blocks = STEPS_WANTED / divide_up(call->k, panel);
    if (call->op != OP_TRSM)
        blocks = max64(blocks, MIN_PANELS);
    blocks =
        max64(min64(blocks, sides / (tile ? tile : MIN_SIDES)), divide_up(sides, PLAN_MAX_EDGE));
    int64_t depth = PANELS_PER_UPDATE * panel;
    if (blocks == 1 && sides >= MIN_SIDES)
        depth = min64(depth, strip_part(call, panel));
    return (struct layout){
        .panel = panel,
        .depth = min64(min64(depth, call->k), PLAN_MAX_EDGE),
        .sides = divide_up(sides, blocks),
        .inputs = min64(blocks, RING_LENGTH),
        .keep_triangle = blocks > 1 || !call_is_in_place(call),
    };
}

/* When memory is short, A is streamed once for each block, so blocks should be few. */
static bool choose_layout(const struct call *call, int64_t sides, const struct plan_target *target,
                          struct layout *layout) {
    *layout = ample_memory_layout(call, sides, target->tile);
    if (fits(call, layout, target->memory))
        return true;
    layout->inputs = min64(layout->inputs, 2);
    if (fits(call, layout, target->memory))
        return true;
    layout->keep_triangle = false;
    layout->inputs = 1;
    layout->sides = 0;
    while (layout->depth > 1 && !fits(call, layout, target->memory / RINGS_SHARE)) {
        layout->depth = divide_up(layout->depth, 2);
        layout->panel = min64(layout->panel, layout->depth);
    }
    for (int64_t blocks = divide_up(sides, PLAN_MAX_EDGE);; blocks += 1 + blocks / 8) {
        layout->sides = divide_up(sides, blocks);
        if (fits(call, layout, target->memory))
            return true;
        if (layout->sides == 1)
            return false;
    }
}

static void add_kernel(void *context, const struct piece *piece) {
    struct schedule *schedule = context;
    bool mirrored = piece->call.trans_a != 'N' || piece->call.trans_b != 'N';
    struct ring *ring = &schedule->rings[piece->call.op != OP_GEMM ? DIAGONAL
                                         : mirrored                ? MIRRORED_STRIP
                                                                   : STRIP];
    struct buffer_ref refs[OPERAND_COUNT] = {[OPERAND_C] = schedule->output};
    for (enum operand role = OPERAND_A; role < OPERAND_C; role++) {
        struct region region = piece->regions[role];
        if (rect_is_empty(region.rect))
            continue;
        if (region.operand == OPERAND_A) {
            refs[role] =
                schedule->layout.keep_triangle ? schedule->triangle : ring_next(ring, region.rect);
            builder_upload_shared(schedule->builder, refs[role], region);
        } else {
            refs[role] = schedule->input;
            builder_upload(schedule->builder, refs[role], region);
        }
    }
    builder_kernel(schedule->builder, schedule->queue, piece, refs);
}

static void add_panel(struct schedule *schedule, struct rect out) {
    const struct call *call = schedule->call;
    struct region region = {OPERAND_C, out};
    schedule->output = schedule->input;
    if (!call_is_in_place(call)) {
        schedule->output = ring_next(&schedule->rings[OUTPUT], out);
        schedule->queue = other_compute_queue(schedule->queue);
    }
    if (call_reads_output(call))
        builder_upload(schedule->builder, schedule->output, region);
    sided_pieces(call, out, schedule->layout.depth, add_kernel, schedule);
    builder_download(schedule->builder, schedule->output, region);
}

static void add_block(struct schedule *schedule, struct span sides) {
    const struct call *call = schedule->call;
    struct span all = {0, call->k};
    int64_t width = schedule->layout.panel;
    schedule->input = ring_next(&schedule->rings[INPUT], sided_rect(call, all, sides));
    for (int64_t i = 0; i * width < call->k && !schedule->builder->failed; i++)
        add_panel(
            schedule,
            sided_rect(call, span_nth_slice(all, width, i, sided_runs_backwards(call)), sides));
}

bool schedule_sided(struct builder *builder, const struct call *call, struct share share,
                    const struct plan_target *target) {
    struct schedule schedule = {.builder = builder, .call = call};
    if (!choose_layout(call, share.widest, target, &schedule.layout))
        return false;
    struct ring_shape shapes[SIDED_RING_COUNT];
    ring_shapes(call, &schedule.layout, shapes);
    rings_create(builder, shapes, SIDED_RING_COUNT, schedule.rings);
    if (schedule.layout.keep_triangle)
        schedule.triangle = ring_next(&schedule.rings[STRIP], call_operand_rect(call, OPERAND_A));

    for (int64_t j = 0; j < share.widest && !builder->failed; j += schedule.layout.sides)
        add_block(&schedule, share_block(share, j, schedule.layout.sides));
    return true;
}
