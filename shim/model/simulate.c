#include "shim/model/simulate.h"

#include <float.h>

#include "core/call/flop_count.h"

/* The step that a queue is running. All cards use the first card's entry for the shared queue. */
struct activity {
    bool running, was_idle;
    double delay; /* seconds of launch latency that remain */
    double left;  /* bytes or operations */
    double rate;
};

struct simulation {
    const struct plan *plans;
    const struct machine *machine;
    double element_size;
    struct activity activities[MAX_GPUS][QUEUE_COUNT];
    size_t done[MAX_GPUS][QUEUE_COUNT];
};

double simulate_kernel_work(const struct call *kernel, const struct gpu_profile *profile) {
    double edge = (double)min64(kernel->m, kernel->n), k = (double)kernel->k;
    if (kernel->op == OP_TRSM)
        return call_flops(kernel) * 2 * (1 + profile->trsm_depth / k);
    return call_flops(kernel) * (1 + profile->panel_overhead / edge + profile->depth_overhead / k);
}

/* How many cards, from this one on, take part in its queue's steps. */
static size_t receivers(const struct simulation *simulation, size_t card, enum queue queue) {
    return queue != QUEUE_SHARED ? 1 : card == 0 ? simulation->machine->count : 0;
}

static void start_if_ready(struct simulation *simulation, size_t card, enum queue queue) {
    struct activity *activity = &simulation->activities[card][queue];
    const struct step *step = NULL;
    for (size_t i = card; i < card + receivers(simulation, card, queue); i++) {
        step = plan_ready_step(&simulation->plans[i], queue, simulation->done[i][queue],
                               simulation->done[i]);
        if (!step)
            break;
    }
    if (!step) {
        activity->was_idle = true;
        return;
    }
    const struct gpu_profile *profile = simulation->machine->profile;
    bool is_kernel = (int)queue < COMPUTE_QUEUE_COUNT;
    double delay = is_kernel ? profile->kernel_start : profile->copy_start;
    *activity =
        (struct activity){.running = true,
                          .delay = activity->was_idle ? delay : 0,
                          .left = is_kernel ? simulate_kernel_work(&step->kernel.call, profile)
                                            : (double)rect_area(step->transfer.region.rect) *
                                                  simulation->element_size};
}

static bool is_moving(const struct activity *activity) {
    return activity->running && activity->delay <= 0;
}

static double rate_if_moving(const struct activity *activity) {
    return is_moving(activity) ? activity->rate : 0;
}

/* The shared queue has about as many staging slots as all the other uploads together. */
static double host_rate_for_each_own_copy(const struct simulation *simulation) {
    const struct machine *machine = simulation->machine;
    double gpus = (double)machine->count, copies = 0, shared = 0;
    for (size_t i = 0; i < machine->count; i++)
        copies += is_moving(&simulation->activities[i][QUEUE_UPLOAD]) +
                  is_moving(&simulation->activities[i][QUEUE_DOWNLOAD]);
    if (is_moving(&simulation->activities[0][QUEUE_SHARED]))
        shared = smaller(machine->host * gpus / (gpus + copies),
                         machine->cards[0].link * machine_links_per_upload(machine));
    return (machine->host - shared) / larger(copies, 1);
}

/* Kernels share their card's speed, uploads share their link, and all copies share the host. */
static void set_rates(struct simulation *simulation) {
    const struct machine *machine = simulation->machine;
    struct activity *shared = &simulation->activities[0][QUEUE_SHARED];
    double from_host = host_rate_for_each_own_copy(simulation), host_left = machine->host,
           link_left = DBL_MAX;
    for (size_t i = 0; i < machine->count; i++) {
        struct activity *own = simulation->activities[i];
        const struct card *card = &machine->cards[i];
        bool both = is_moving(&own[QUEUE_COMPUTE_0]) && is_moving(&own[QUEUE_COMPUTE_1]);
        own[QUEUE_COMPUTE_0].rate = own[QUEUE_COMPUTE_1].rate = card->flops / (both ? 2 : 1);
        own[QUEUE_UPLOAD].rate = smaller(card->link / (is_moving(shared) ? 2 : 1), from_host);
        own[QUEUE_DOWNLOAD].rate = smaller(card->link, from_host);
        host_left -= rate_if_moving(&own[QUEUE_UPLOAD]) + rate_if_moving(&own[QUEUE_DOWNLOAD]);
        link_left = smaller(link_left, card->link - rate_if_moving(&own[QUEUE_UPLOAD]));
    }
    shared->rate = smaller(host_left, link_left * machine_links_per_upload(machine));
}

static double seconds_to_change(const struct activity *activity) {
    if (!activity->running)
        return DBL_MAX;
    return activity->delay > 0 ? activity->delay : activity->left / activity->rate;
}

static void advance(struct simulation *simulation, size_t card, enum queue queue, double seconds) {
    struct activity *activity = &simulation->activities[card][queue];
    if (!is_moving(activity)) {
        activity->delay -= seconds;
    } else if (seconds < seconds_to_change(activity)) {
        activity->left -= seconds * activity->rate;
    } else {
        activity->running = false;
        for (size_t i = card; i < card + receivers(simulation, card, queue); i++)
            simulation->done[i][queue]++;
    }
}

double simulate_plans(const struct plan *plans, enum element type, const struct machine *machine) {
    struct simulation simulation = {
        .plans = plans, .machine = machine, .element_size = (double)element_size(type)};
    for (double now = machine->profile->per_call.planned;;) {
        for (size_t i = 0; i < machine->count; i++)
            for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
                if (!simulation.activities[i][queue].running)
                    start_if_ready(&simulation, i, queue);
        set_rates(&simulation);
        double seconds = DBL_MAX;
        for (size_t i = 0; i < machine->count; i++)
            for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
                seconds = smaller(seconds, seconds_to_change(&simulation.activities[i][queue]));
        if (seconds == DBL_MAX)
            return now;
        for (size_t i = 0; i < machine->count; i++)
            for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
                advance(&simulation, i, queue, seconds);
        now += seconds;
    }
}
