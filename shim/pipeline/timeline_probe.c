#include "shim/pipeline/timeline_probe.h"

#include "core/util/clock.h"

struct track {
    int64_t busy_since_ns; /* 0 while idle */
    size_t step;
};

static struct timeline *timeline;
static struct track tracks[MOST_GPUS][TRACK_COUNT];

void observer_attach(struct timeline *wanted) {
    timeline = wanted;
}

static void describe_step(struct stretch *stretch, const struct step *step) {
    static const char *const operands[OPERAND_COUNT] = {"A", "B", "C"};
    if (stretch->track < COMPUTE_QUEUE_COUNT) {
        const struct call *kernel = &step->kernel.call;
        stretch->name = operation_name(kernel->op);
        stretch->m = kernel->m;
        stretch->n = kernel->n;
        stretch->k = kernel->k;
    } else {
        struct region region = step->transfer.region;
        stretch->name = operands[region.operand];
        stretch->m = region.rect.rows.count;
        stretch->n = region.rect.cols.count;
    }
}

static void end_stretch(const struct run *run, size_t member, int which, int64_t now_ns) {
    struct track *track = &tracks[member][which];
    struct stretch stretch = {run->gpu->index, (int)member,
                              which,           track->busy_since_ns ? track->busy_since_ns : now_ns,
                              now_ns,          .name = "copy"};
    if (which < QUEUE_COUNT)
        describe_step(&stretch, &run->plan->queues[which].list[track->step]);
    timeline_add(timeline, stretch);
    track->busy_since_ns = 0;
}

/* A stretch ends with its step, or when its track falls idle. One that nobody saw has no length. */
static void follow(const struct run *run, size_t member, int which, bool is_busy, int64_t now_ns) {
    struct track *track = &tracks[member][which];
    for (; which < QUEUE_COUNT && track->step < run->steps_done[which]; track->step++)
        end_stretch(run, member, which, now_ns);
    if (track->busy_since_ns && !is_busy)
        end_stretch(run, member, which, now_ns);
    if (is_busy && !track->busy_since_ns)
        track->busy_since_ns = now_ns;
}

static bool is_staging(const struct lane *lane) {
    size_t first = lane->into_matrix ? lane->retired : lane->in_second_stage,
           end = lane->into_matrix ? lane->in_second_stage : lane->started;
    return first < end && !copy_job_done(&lane_chunk(lane, end - 1)->job);
}

void observer_look(const struct feed *own, const struct feed *shared) {
    if (!timeline)
        return;
    int64_t now_ns = clock_ns();
    const struct run *run = own->takers;
    size_t member = (size_t)(run - shared->takers);
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
        follow(run, member, (int)queue, run_is_at_work(run, queue), now_ns);
    follow(run, member, TRACK_STAGING_IN, is_staging(&own->lane) || is_staging(&shared->lane),
           now_ns);
    follow(run, member, TRACK_STAGING_OUT, is_staging(&run->down), now_ns);
}

void observer_look_last(const struct feed *own, size_t count) {
    for (size_t i = 0; timeline && i < count; i++)
        for (int track = 0; track < TRACK_COUNT; track++) {
            follow(own[i].takers, i, track, false, clock_ns());
            tracks[i][track].step = 0;
        }
}

void observer_note_solver(const struct gpu *gpu, int64_t start_ns) {
    if (timeline)
        timeline_add(timeline, (struct stretch){gpu->index, 0, QUEUE_COMPUTE_0, start_ns,
                                                clock_ns(), .name = "cuSOLVER"});
}
