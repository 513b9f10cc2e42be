#include "shim/plan/division.h"

#include <float.h>

#include "core/call/flop_count.h"
#include "shim/plan/schedules.h"

enum {
    GRAIN = 32,  /* parts that end on a multiple keep cuBLAS on its aligned kernels */
    LONG_K = 16, /* k may be divided if it is this many times C's longer edge */
};

#define WORTHWHILE_GAIN 1.05
#define BYTES_PER_STEP 32e6 /* for judging how well copies and kernels overlap */
#define MAX_PARTIAL_BYTES (64 * MIB)
#define SUM_BYTES_PER_SECOND 2e9

/* The least traffic of a call: `shared` goes to every GPU, `up` and `down` to or from only one. */
struct bytes {
    double shared, up, down;
};

static struct bytes bytes_moved(const struct call *call, bool over_k, size_t gpus) {
    double size = (double)element_size(call->type), k = (double)call->k * size;
    double c = (double)call->m * (double)call->n * size, shared, own = 0;
    if (call_family(call) == FAMILY_GENERAL) {
        own = (double)plan_extent(call) * k;
        shared = (double)(call->m + call->n) * k - own;
    } else if (call_family(call) == FAMILY_SIDED) {
        own = call_is_in_place(call) ? 0 : c;
        shared = (double)call->k * k / 2;
    } else {
        shared = (double)call->n * k * (call->op == OP_GEMMT ? 2 : call_product_count(call));
        c /= 2;
    }
    own += call_reads_output(call) ? c : 0;
    return over_k ? (struct bytes){0, shared + own, c * (double)gpus}
                  : (struct bytes){shared, own, c};
}

/* Returns how many such calls the card could do in a second by itself. */
static double card_speed(const struct call *call, struct bytes bytes, const struct card *card) {
    return 1 / larger(call_flops(call) / card->flops, larger(bytes.up, bytes.down) / card->link);
}

static double rough_seconds(const struct call *call, const struct machine *machine, bool over_k) {
    struct bytes bytes = bytes_moved(call, over_k, machine->count);
    double flops = 0, links = 0, slowest_link = machine->cards[0].link,
           gpus = (double)machine->count;
    for (size_t i = 0; i < machine->count; i++) {
        flops += machine->cards[i].flops;
        links += machine->cards[i].link;
        slowest_link = smaller(slowest_link, machine->cards[i].link);
    }
    double up = bytes.shared / (machine_relays(machine) ? links : slowest_link) + bytes.up / links;
    double all = bytes.shared + bytes.up + bytes.down;
    double copies = larger(larger(up, bytes.down / links), all / machine->host);
    return overlapped(machine->profile->kernel_slowdown * call_flops(call) / flops, copies,
                      MIN_PANELS + all / BYTES_PER_STEP / gpus) +
           gpus * machine->profile->per_gpu + (over_k ? bytes.down / SUM_BYTES_PER_SECOND : 0);
}

static bool can_divide_k(const struct call *call, size_t gpus) {
    return gpus > 1 && call_family(call) != FAMILY_SIDED &&
           call->k / LONG_K >= max64(call->m, call->n) &&
           call_output_bytes(call) <= (size_t)MAX_PARTIAL_BYTES / gpus;
}

static int64_t extent_of(const struct call *call, bool over_k) {
    return over_k ? call->k : plan_extent(call);
}

/* Parts are in proportion to speed, but each gets at least a panel if there are enough. */
static void cut_parts(struct division *division, const struct call *call,
                      const struct machine *machine, int64_t panel) {
    struct bytes bytes = bytes_moved(call, division->over_k, division->count);
    int64_t extent = extent_of(call, division->over_k), count = (int64_t)division->count;
    int64_t least = min64(panel, extent / count), grain = panel % GRAIN ? 1 : GRAIN, start = 0;
    double total = 0, so_far = 0;
    for (int64_t i = 0; i < count; i++)
        total += card_speed(call, bytes, &machine->cards[i]);
    for (int64_t i = 0; i < count; i++) {
        so_far += card_speed(call, bytes, &machine->cards[i]);
        int64_t fair = round_up((int64_t)((double)extent * so_far / total), grain);
        int64_t end = i == count - 1
                          ? extent
                          : clamp64(fair, start + least, extent - least * (count - 1 - i));
        division->parts[i] = span_between(start, end);
        start = end;
    }
}

struct division division_choose(const struct call *call, const struct machine *machine,
                                int64_t tile, bool use_all) {
    int64_t panel = tile ? tile : NARROWEST_PANEL;
    struct machine group = *machine;
    struct division best = {.count = 1, .seconds = DBL_MAX};
    for (group.count = 1; group.count <= machine->count; group.count++) {
        for (int over_k = can_divide_k(call, group.count); over_k >= 0; over_k--) {
            if ((int64_t)group.count > divide_up(extent_of(call, over_k), panel))
                continue;
            double seconds = rough_seconds(call, &group, over_k);
            if (use_all && group.count > 1 ? group.count > best.count
                                           : seconds * WORTHWHILE_GAIN < best.seconds)
                best =
                    (struct division){.count = group.count, .over_k = over_k, .seconds = seconds};
        }
    }
    cut_parts(&best, call, machine, panel);
    return best;
}

struct call division_call(const struct division *division, const struct call *call, size_t index) {
    if (!division->over_k)
        return *call;
    struct call terms =
        piece_of_call(call, call_operand_rect(call, OPERAND_C), division->parts[index]).call;
    if (index > 0)
        terms.beta = scalar_of(call->type, 0);
    return terms;
}

struct share division_share(const struct division *division, const struct call *call,
                            size_t index) {
    if (division->over_k)
        return plan_whole(call);
    struct share share = {division->parts[index], 0};
    for (size_t i = 0; i < division->count; i++)
        share.widest = max64(share.widest, division->parts[i].count);
    return share;
}
