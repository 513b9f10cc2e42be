/*
 * Left-looking substitution. The solution stays on the GPU and the triangle streams past it: each
 * panel of unknowns is uploaded, updated with all those before it, solved, and downloaded at once.
 * Every kernel spans all the right-hand sides of a block, where cuBLAS's trsm is at its fastest.
 */
#include "core/arith.h"
#include "shim/plan/schedules.h"

enum {
    RING_LENGTH = 4,
    STEPS_WANTED = 2 * FEWEST_PANELS,

    PANELS_PER_UPDATE = 16,
    FEWEST_SIDES = 1024,
    RINGS_SHARE = 4, /* when memory is short, the triangle gets this fraction of it */
};

enum trsm_ring { SOLUTION, STRIP, DIAGONAL, TRSM_RING_COUNT };

struct layout {
    int64_t panel;      /* unknowns solved in one step */
    int64_t depth;      /* solved unknowns taken out by one update */
    int64_t sides;      /* right-hand sides in one block */
    int64_t solutions;  /* blocks on the GPU at a time */
    bool keep_triangle; /* all of it stays, in STRIP's one buffer, for the later blocks */
};

struct schedule {
    struct builder *builder;
    const struct call *call;
    struct layout layout;
    struct ring rings[TRSM_RING_COUNT];
    struct window solution;
    bool triangle_is_there;
};

static void ring_shapes(const struct call *call, const struct layout *layout,
                        struct ring_shape shapes[TRSM_RING_COUNT]) {
    struct span all = {0, call->k}, panel = {0, layout->panel}, sides = {0, layout->sides};
    int64_t panels = divide_up(call->k, layout->panel);
    shapes[SOLUTION] = ring_shape_for(trsm_rect(call, all, sides), layout->solutions);
    if (layout->keep_triangle) {
        shapes[STRIP] = ring_shape_for((struct rect){all, all}, 1);
        shapes[DIAGONAL] = (struct ring_shape){0};
        return;
    }
    struct rect strip = trsm_rect(call, panel, (struct span){0, layout->depth});
    shapes[STRIP] = ring_shape_for(rect_stored(call->trans_a, strip.rows, strip.cols),
                                   min64(RING_LENGTH, panels - 1));
    shapes[DIAGONAL] = ring_shape_for((struct rect){panel, panel}, min64(RING_LENGTH, panels));
}

static bool fits(const struct call *call, const struct layout *layout, int64_t memory) {
    struct ring_shape shapes[TRSM_RING_COUNT];
    ring_shapes(call, layout, shapes);
    return rings_bytes(call->type, shapes, TRSM_RING_COUNT) <= memory;
}

/* With room to spare, the right-hand sides are split only to give a small triangle more steps. */
static struct layout roomy_layout(const struct call *call, int64_t sides, int64_t tile) {
    int64_t panel = tile;
    if (!tile)
        panel = min64(round_up(divide_up(call->k, FEWEST_PANELS), NARROWEST_PANEL),
                      long_run(call->type));
    panel = min64(panel, call->k);
    int64_t blocks = STEPS_WANTED / divide_up(call->k, panel);
    blocks = max64(min64(blocks, sides / (tile ? tile : FEWEST_SIDES)),
                   divide_up(sides, PLAN_LONGEST_EDGE));
    return (struct layout){
        .panel = panel,
        .depth = min64(min64(PANELS_PER_UPDATE * panel, call->k), PLAN_LONGEST_EDGE),
        .sides = divide_up(sides, blocks),
        .solutions = min64(blocks, RING_LENGTH),
        .keep_triangle = blocks > 1,
    };
}

/* Short of memory, the triangle is streamed once for each block, so blocks should be few. */
static bool choose_layout(const struct call *call, int64_t sides, const struct plan_target *target,
                          struct layout *layout) {
    *layout = roomy_layout(call, sides, target->tile);
    if (fits(call, layout, target->memory))
        return true;
    layout->keep_triangle = false;
    layout->solutions = 1;
    layout->sides = 0;
    while (layout->depth > 1 && !fits(call, layout, target->memory / RINGS_SHARE)) {
        layout->depth = divide_up(layout->depth, 2);
        layout->panel = min64(layout->panel, layout->depth);
    }
    for (int64_t blocks = divide_up(sides, PLAN_LONGEST_EDGE);; blocks += 1 + blocks / 8) {
        layout->sides = divide_up(sides, blocks);
        if (fits(call, layout, target->memory))
            return true;
        if (layout->sides == 1)
            return false;
    }
}

static struct window fetch_triangle(struct schedule *schedule, enum trsm_ring ring,
                                    struct region region) {
    struct window window = schedule->layout.keep_triangle
                               ? ring_take(&schedule->rings[STRIP], (struct rect){{0, 0}, {0, 0}})
                               : ring_take(&schedule->rings[ring], region.rect);
    if (schedule->triangle_is_there)
        return window;
    if (ring == DIAGONAL)
        builder_upload_triangle(schedule->builder, window, region);
    else
        builder_upload(schedule->builder, window, region);
    return window;
}

static void add_kernel(struct schedule *schedule, struct piece piece) {
    struct window windows[OPERAND_COUNT] = {0};
    for (enum operand role = 0; role < OPERAND_COUNT; role++) {
        struct region region = piece.regions[role];
        if (region.operand == OPERAND_C)
            windows[role] = schedule->solution;
        else if (!rect_is_empty(region.rect))
            windows[role] =
                fetch_triangle(schedule, piece.call.op == OP_TRSM ? DIAGONAL : STRIP, region);
    }
    builder_kernel(schedule->builder, QUEUE_COMPUTE_0, &piece, windows);
}

static void add_panel(struct schedule *schedule, struct rect out) {
    const struct call *call = schedule->call;
    struct span solved = trsm_solved_before(call, out);
    builder_upload(schedule->builder, schedule->solution, (struct region){OPERAND_C, out});
    for (int64_t l = 0; l < solved.count; l += schedule->layout.depth)
        add_kernel(schedule, piece_of_trsm_update(
                                 call, out, span_slice(solved, l, schedule->layout.depth), l == 0));
    add_kernel(schedule, piece_of_trsm_solve(call, out, solved.count == 0));
    builder_download(schedule->builder, schedule->solution, (struct region){OPERAND_C, out});
}

static void add_block(struct schedule *schedule, struct span sides) {
    const struct call *call = schedule->call;
    struct span all = {0, call->k};
    int64_t panels = divide_up(call->k, schedule->layout.panel);
    schedule->solution = ring_take(&schedule->rings[SOLUTION], trsm_rect(call, all, sides));
    for (int64_t i = 0; i < panels && !schedule->builder->failed; i++) {
        int64_t start = (trsm_runs_forward(call) ? i : panels - 1 - i) * schedule->layout.panel;
        add_panel(schedule, trsm_rect(call, span_slice(all, start, schedule->layout.panel), sides));
    }
    schedule->triangle_is_there = schedule->layout.keep_triangle;
}

bool schedule_trsm(struct builder *builder, const struct call *call, struct rect share,
                   const struct plan_target *target) {
    struct schedule schedule = {.builder = builder, .call = call};
    struct span sides = call->side == 'L' ? share.cols : share.rows;
    if (!choose_layout(call, sides.count, target, &schedule.layout))
        return false;
    struct ring_shape shapes[TRSM_RING_COUNT];
    ring_shapes(call, &schedule.layout, shapes);
    rings_create(builder, shapes, TRSM_RING_COUNT, schedule.rings);

    for (int64_t j = 0; j < sides.count && !builder->failed; j += schedule.layout.sides)
        add_block(&schedule, span_slice(sides, j, schedule.layout.sides));
    return true;
}
