#include "shim/plan/gemm_layout.h"

#include "core/util/arith.h"
#include "shim/plan/schedules.h"

enum {
    RING_LENGTH = 3, /* one buffer filling, one in use, one emptying */
    PANELS_PER_SWEEP = 16,
    HEAD_FINENESS = 16, /* a head an eighth off its best can cost 5% */

    WIDEST_PANEL = 512,
    LAST_PANEL = 128,
    DEEPEST_STEP = 1024,

    DUPLEX_STEPS = 10, /* the link's two directions overlap about as well as that many steps */
};

/* Smaller steps spend more time on launching and polling than on the link. */
#define SMALLEST_STEP_BYTES (2 * MIB)
#define SECONDS_PER_STEP 20e-6

/* Of a link, over its speed each way at once. Not of a team, which waits for its slowest. */
#define ONE_WAY_GAIN 1.08
#define SHORT_RUNS_COST 1.4

/* Lets the link run ahead while the GPU catches up on the head. */
#define LOOK_AHEAD_BYTES (128 * MIB)

static struct rect both_inputs(const struct call *call, int64_t memory) {
    struct piece whole =
        piece_of_product(call, 0, call_operand_rect(call, OPERAND_C), (struct span){0, call->k});
    struct rect a = whole.regions[OPERAND_A].rect, b = whole.regions[OPERAND_B].rect,
                both = rect_around(a, b);
    bool worth_it = call_repeats_input(call) && rect_area(both) < rect_area(a) + rect_area(b) &&
                    rect_area(both) * (int64_t)element_size(call->type) <= memory / 2 &&
                    max64(both.rows.count, both.cols.count) <= PLAN_LONGEST_EDGE;
    return worth_it ? both : (struct rect){{0, 0}, {0, 0}};
}

struct gemm_sweep gemm_sweep_of(const struct call *call, int64_t swept, int64_t memory) {
    struct rect both = both_inputs(call, memory);
    if (gemm_sweeps_rows(call))
        return (struct gemm_sweep){call, OPERAND_B, OPERAND_A, call->n, swept, both};
    return (struct gemm_sweep){call, OPERAND_A, OPERAND_B, call->m, swept, both};
}

struct rect gemm_input_rect(const struct gemm_sweep *sweep, enum operand input, struct span along,
                            struct span depth) {
    return input == OPERAND_A ? rect_stored(sweep->call->trans_a, along, depth)
                              : rect_stored(sweep->call->trans_b, depth, along);
}

struct rect gemm_output_rect(const struct gemm_sweep *sweep, struct span kept, struct span swept) {
    return sweep->kept_input == OPERAND_A ? (struct rect){kept, swept} : (struct rect){swept, kept};
}

void gemm_ring_shapes(const struct gemm_sweep *sweep, const struct gemm_layout *layout,
                      struct ring_shape shapes[GEMM_RING_COUNT]) {
    struct span kept = {0, layout->kept_block}, head = {0, layout->head},
                panel = {0, layout->panel}, depth = {0, layout->depth}, all = {0, sweep->call->k};
    bool tail = gemm_has_tail(layout);
    int64_t blocks =
        divide_up(sweep->kept, layout->kept_block) * divide_up(sweep->swept, layout->swept_block);
    int64_t head_buffers =
        layout->head ? min64(RING_LENGTH, blocks * divide_up(all.count, depth.count)) : 0;
    int64_t panel_bytes =
        layout->panel * (all.count + kept.count) * (int64_t)element_size(sweep->call->type);
    int64_t ahead = clamp64(layout->look_ahead / panel_bytes, RING_LENGTH + 1, PANELS_PER_SWEEP);
    int64_t tail_panels = blocks * divide_up(layout->swept_block - layout->head, layout->panel);

    shapes[KEPT_IN] =
        ring_shape_for(gemm_input_rect(sweep, sweep->kept_input, kept, tail ? all : depth),
                       tail ? 1 : head_buffers);
    shapes[HEAD_IN] = ring_shape_for(
        gemm_input_rect(sweep, sweep->swept_input, head, layout->head_goes_whole ? all : depth),
        layout->head_goes_whole ? 1 : head_buffers);
    shapes[HEAD_OUT] = ring_shape_for(gemm_output_rect(sweep, kept, head), layout->head > 0);
    shapes[TAIL_IN] = ring_shape_for(gemm_input_rect(sweep, sweep->swept_input, panel, all),
                                     min64(ahead, tail_panels));
    /* The tail's first results queue up behind the head's download. */
    shapes[TAIL_OUT] = ring_shape_for(gemm_output_rect(sweep, kept, panel),
                                      min64(ahead + layout->head / layout->panel / 2, tail_panels));
    if (!rect_is_empty(sweep->both_inputs)) {
        shapes[KEPT_IN] = ring_shape_for(sweep->both_inputs, 1);
        shapes[HEAD_IN].count = shapes[TAIL_IN].count = 0;
    }
}

static bool slabs_cut_swept_rows(const struct gemm_sweep *sweep) {
    return call_sums_down_columns(sweep->call, sweep->swept_input);
}

static double estimate_seconds(const struct gemm_sweep *sweep, const struct gemm_layout *layout,
                               const struct plan_target *target) {
    const struct call *call = sweep->call;
    const struct machine *machine = target->machine;
    double size = (double)element_size(call->type), gpus = (double)machine->count;
    double on_link = size / (machine->cards[0].link * (gpus > 1 ? 1 : ONE_WAY_GAIN)),
           on_host = size / machine->host;
    double per_term = (element_is_complex(call->type) ? 8 : 2) / machine->cards[0].flops;
    double kept = (double)layout->kept_block, head = (double)layout->head, k = (double)call->k,
           tail = (double)(layout->swept_block - layout->head), panel = (double)layout->panel,
           depth = (double)layout->depth, reads_output = call_reads_output(call);

    double ahead = layout->head_goes_whole ? head : 0;
    bool has_short_runs = slabs_cut_swept_rows(sweep) && layout->depth <= long_run(call->type);
    double in_slabs = (head - ahead) * (has_short_runs ? SHORT_RUNS_COST : 1);
    double slab_copies = larger((kept / machine_links_per_upload(machine) + in_slabs) * k * on_link,
                                (kept + gpus * in_slabs) * k * on_host);
    double head_seconds =
        (reads_output * kept * head + ahead * k) * larger(on_link, gpus * on_host) +
        overlapped(slab_copies, kept * head * k * per_term * (1 + DEPTH_OVERHEAD / depth),
                   k / depth);
    double up = tail * (k + reads_output * kept), down = kept * (head + tail);
    double tail_copies =
        larger(overlapped(up, down, DUPLEX_STEPS) * on_link, gpus * (up + down) * on_host);
    double tail_seconds = overlapped(
        tail_copies, kept * tail * k * per_term * (1 + PANEL_OVERHEAD / panel), tail / panel);
    double steps = k / depth + (head + tail) / panel;
    return overlapped(head_seconds + tail_seconds, steps * SECONDS_PER_STEP, steps) *
           (double)divide_up(sweep->kept, layout->kept_block) *
           (double)divide_up(sweep->swept, layout->swept_block);
}

struct search {
    const struct gemm_sweep *sweep;
    const struct plan_target *target;
    struct gemm_layout best;
    double best_seconds;
    bool found, cramped;
};

static void consider(struct search *search, struct gemm_layout layout) {
    if (layout.kept_block > PLAN_LONGEST_EDGE || layout.head > PLAN_LONGEST_EDGE ||
        (gemm_has_tail(&layout) && search->sweep->call->k > PLAN_LONGEST_EDGE))
        return;
    struct ring_shape shapes[GEMM_RING_COUNT];
    gemm_ring_shapes(search->sweep, &layout, shapes);
    if (rings_bytes(search->sweep->call->type, shapes, GEMM_RING_COUNT) > search->target->memory) {
        search->cramped = true;
        return;
    }
    double seconds = estimate_seconds(search->sweep, &layout, search->target);
    if (!search->found || seconds < search->best_seconds) {
        search->best = layout;
        search->best_seconds = seconds;
        search->found = true;
    }
}

static void consider_heads(struct search *search, struct gemm_layout layout) {
    int64_t swept = search->sweep->swept;
    for (int64_t head = 0;; head += round_up(head / HEAD_FINENESS + 1, layout.panel)) {
        layout.head = min64(head, swept);
        layout.swept_block = swept;
        consider(search, layout);
        if (head >= swept)
            return;
        if (head > 0 && slabs_cut_swept_rows(search->sweep) &&
            !call_repeats_input(search->sweep->call)) {
            struct gemm_layout whole = layout;
            whole.head_goes_whole = true;
            consider(search, whole);
        }
        layout.swept_block = head;
        if (head > 0)
            consider(search, layout);
    }
}

static void consider_blocks(struct search *search, int64_t panel, int64_t depth) {
    int64_t kept = search->sweep->kept;
    for (int64_t blocks = 1;; blocks += 1 + blocks / 6) {
        int64_t block = min64(kept, round_up(divide_up(kept, blocks), panel));
        consider_heads(search,
                       (struct gemm_layout){
                           .kept_block = block,
                           .panel = panel,
                           .depth = depth,
                           .look_ahead = min64(LOOK_AHEAD_BYTES, search->target->memory / 8)});
        if (block <= panel || (search->found && !search->cramped))
            return;
    }
}

/* A step along `extent` that moves `elements_per_unit` for each unit of its length. */
static int64_t step_length(const struct call *call, int64_t extent, int64_t longest,
                           int64_t elements_per_unit, bool cuts_rows) {
    int64_t usual = min64(extent / PANELS_PER_SWEEP, longest);
    if (cuts_rows)
        usual = max64(usual, min64(long_run(call->type), extent / FEWEST_PANELS));
    int64_t least = SMALLEST_STEP_BYTES / (int64_t)element_size(call->type) / elements_per_unit;
    return min64(round_up(max64(1, max64(usual, least)), NARROWEST_PANEL), PLAN_LONGEST_EDGE);
}

bool gemm_choose_layout(const struct gemm_sweep *sweep, const struct plan_target *target,
                        struct gemm_layout *layout) {
    const struct call *call = sweep->call;
    int64_t panel = target->tile, depth = target->tile;
    if (!target->tile) {
        bool keeps_a = sweep->kept_input == OPERAND_A;
        panel = step_length(call, sweep->swept, WIDEST_PANEL, call->k + sweep->kept,
                            !keeps_a || call->trans_b != 'N');
        depth = step_length(call, call->k, DEEPEST_STEP, sweep->kept + sweep->swept,
                            call_sums_down_columns(call, OPERAND_A) ||
                                call_sums_down_columns(call, OPERAND_B));
    }
    panel = min64(panel, sweep->swept);
    depth = min64(depth, call->k);

    struct search search = {.sweep = sweep, .target = target};
    for (;;) {
        consider_blocks(&search, panel, depth);
        bool helped = search.best.panel == panel && search.best.depth == depth;
        /* Narrower steps leave room for larger blocks, but a tile that was asked for is kept. */
        if ((search.found && (!search.cramped || !helped || target->tile)) ||
            (panel == 1 && depth == 1))
            break;
        panel = divide_up(panel, 2);
        depth = divide_up(depth, 2);
    }
    *layout = search.best;
    layout->last_panel = target->tile ? layout->panel : LAST_PANEL;
    return search.found;
}
