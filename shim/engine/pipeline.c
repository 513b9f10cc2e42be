#include "shim/engine/pipeline.h"

#include <sched.h>
#include <time.h>

#include "core/arith.h"
#include "core/clock.h"
#include "shim/engine/gate.h"
#include "shim/memory/copiers.h"
#include "shim/memory/prefault.h"

enum {
    MOST_SLOTS_PER_LANE = 8,
    SPIN_NS = 2000000, /* after so long a wait, a nap's delay is small beside it */
    NAP_NS = 20000,
    PATIENCE_NS_PER_COPIER = 10000,
};

_Static_assert(PLAN_LONGEST_EDGE * 2 * sizeof(double) <= STAGING_SLOT_BYTES,
               "a column must fit a slot");
_Static_assert((int)MOST_SLOTS_PER_LANE <= (int)GPU_QUEUE_DEPTH, "each slot needs an event");

/* Whole columns of one transfer, in one slot. */
struct chunk {
    struct copy_job job;
    struct gpu_copy link;
    size_t step;
    bool ends_step;
};

/* Chunks pass in order through two stages: staging and then the link, or the reverse. */
struct lane {
    struct chunk *chunks;
    size_t first_slot, slots;
    size_t started, in_second_stage, retired; /* counts of chunks */
    size_t next_step;
    int64_t columns_started; /* of that step */
};

struct runner {
    const struct call *call;
    struct run *run;
    struct lane up, down;
    size_t steps_done[QUEUE_COUNT];
    bool backwards; /* columns go last first, so that trmm overwrites none that is still needed */
    bool moved;     /* since this was last cleared */
};

/* One for each staging slot. */
static struct chunk chunks[STAGING_SLOT_COUNT];

static struct chunk *lane_chunk(const struct lane *lane, size_t number) {
    return &lane->chunks[number % lane->slots];
}

/* The queue's step at `index`, if there is one and it may start. */
static const struct step *ready_step(const struct runner *runner, enum queue queue, size_t index) {
    const struct steps *steps = &runner->run->plan.queues[queue];
    if (index == steps->count)
        return NULL;
    for (size_t other = 0; other < QUEUE_COUNT; other++)
        if (runner->steps_done[other] < steps->list[index].after[other])
            return NULL;
    return &steps->list[index];
}

static void describe_chunk(const struct runner *runner, const struct transfer *transfer,
                           struct span cols, struct chunk *chunk) {
    const struct call *call = runner->call;
    struct matrix matrix = call->matrices[transfer->region.operand];
    struct rect rect = transfer->region.rect;
    size_t size = element_size(call->type), skipped = (size_t)(cols.start - rect.cols.start);
    struct copy *copy = &chunk->job.copy;
    copy->matrix = matrix_at(matrix, call->type, rect.rows.start, cols.start);
    copy->pitch = (size_t)matrix.ld * size;
    copy->column_bytes = (size_t)rect.rows.count * size;
    copy->columns = (size_t)cols.count;
    char uplo = call_operand_triangle(call, transfer->region.operand);
    copy->triangle = (struct triangle){uplo, call->diag == 'U', uplo && call_is_hermitian(call),
                                       cols.start - rect.rows.start, (int64_t)size};

    size_t pitch = (size_t)transfer->place.ld * size;
    cuda_pointer device = runner->run->arena + (size_t)transfer->place.offset + skipped * pitch;
    chunk->link = (struct gpu_copy){copy->slot, device, pitch, copy->column_bytes, copy->columns};
}

/* Gives the lane's next columns a slot, if both are ready. */
static struct chunk *start_chunk(struct runner *runner, struct lane *lane, enum queue queue) {
    const struct step *step = ready_step(runner, queue, lane->next_step);
    if (!step || lane->started - lane->retired == lane->slots)
        return NULL;
    struct rect rect = step->transfer.region.rect;
    int64_t fit =
        STAGING_SLOT_BYTES / (rect.rows.count * (int64_t)element_size(runner->call->type));
    int64_t left = rect.cols.count - lane->columns_started;
    /* Equal chunks, because a small last one would use the link poorly. */
    int64_t count = divide_up(left, divide_up(left, fit));
    struct span cols =
        span_slice(rect.cols, runner->backwards ? left - count : lane->columns_started, count);

    struct chunk *chunk = lane_chunk(lane, lane->started);
    chunk->job.copy.slot = staging_slot(lane->first_slot + lane->started % lane->slots);
    chunk->job.copy.into_matrix = queue == QUEUE_DOWNLOAD;
    describe_chunk(runner, &step->transfer, cols, chunk);
    chunk->step = lane->next_step;
    chunk->ends_step = cols.count == left;
    lane->columns_started = chunk->ends_step ? 0 : lane->columns_started + cols.count;
    lane->next_step += chunk->ends_step;
    lane->started++;
    runner->moved = true;
    return chunk;
}

static bool send_chunk(struct runner *runner, enum queue queue, const struct chunk *chunk,
                       int64_t *bytes) {
    if (!gpu_copy(runner->run->gpu, queue, &chunk->link))
        return false;
    *bytes += (int64_t)(chunk->link.column_bytes * chunk->link.columns);
    runner->moved = true;
    return true;
}

static bool advance_uploads(struct runner *runner) {
    struct lane *lane = &runner->up;
    struct run *run = runner->run;
    for (; lane->in_second_stage < lane->started; lane->in_second_stage++) {
        struct chunk *chunk = lane_chunk(lane, lane->in_second_stage);
        if (!copy_job_done(&chunk->job))
            break;
        if (!send_chunk(runner, QUEUE_UPLOAD, chunk, &run->bytes_up))
            return false;
    }
    if (!gpu_poll(run->gpu, QUEUE_UPLOAD))
        return false;
    for (; lane->retired < run->gpu->queues[QUEUE_UPLOAD].finished; lane->retired++)
        runner->steps_done[QUEUE_UPLOAD] += lane_chunk(lane, lane->retired)->ends_step;
    for (struct chunk *chunk; (chunk = start_chunk(runner, lane, QUEUE_UPLOAD));)
        copiers_submit(&chunk->job);
    return true;
}

/* From here on the chunk cannot fail, so it counts as written. */
static void commit_chunk(struct runner *runner, struct chunk *chunk) {
    struct span *cols = &runner->run->unfinished[chunk->step].cols;
    int64_t count = (int64_t)chunk->link.columns;
    *cols = span_slice(*cols, runner->backwards ? 0 : count, cols->count - count);
    runner->run->wrote_output = true;
    runner->steps_done[QUEUE_DOWNLOAD] += chunk->ends_step;
    runner->moved = true;
    copiers_submit(&chunk->job);
}

static bool advance_downloads(struct runner *runner) {
    struct lane *lane = &runner->down;
    struct run *run = runner->run;
    if (!gpu_poll(run->gpu, QUEUE_DOWNLOAD))
        return false;
    for (; lane->in_second_stage < run->gpu->queues[QUEUE_DOWNLOAD].finished;
         lane->in_second_stage++) {
        struct chunk *chunk = lane_chunk(lane, lane->in_second_stage);
        const struct copy *copy = &chunk->job.copy;
        if (!prefault_is_past(copy->matrix, copy->matrix + (copy->columns - 1) * copy->pitch +
                                                copy->column_bytes))
            break;
        commit_chunk(runner, chunk);
    }
    while (lane->retired < lane->in_second_stage &&
           copy_job_done(&lane_chunk(lane, lane->retired)->job))
        lane->retired++;
    for (struct chunk *chunk; (chunk = start_chunk(runner, lane, QUEUE_DOWNLOAD));)
        if (!send_chunk(runner, QUEUE_DOWNLOAD, chunk, &run->bytes_down))
            return false;
    return true;
}

static bool launch(struct gpu *gpu, enum queue queue, const struct call *call) {
    static bool has_run[OPERATION_COUNT][TYPE_COUNT];
    bool launched = gpu_launch(gpu, queue, call);
    /* cuBLAS builds state, with destructors, on a routine's first use. */
    if (!has_run[call->op][call->type])
        gate_close_first_at_exit();
    has_run[call->op][call->type] = true;
    return launched;
}

static bool advance_kernels(struct runner *runner, enum queue which) {
    struct run *run = runner->run;
    const struct gpu_queue *queue = &run->gpu->queues[which];
    if (!gpu_poll(run->gpu, which))
        return false;
    runner->steps_done[which] = queue->finished;

    /* One launch at a time: each takes long enough for the link to run dry. */
    const struct step *step = ready_step(runner, which, queue->submitted);
    if (!step || queue->submitted - queue->finished == GPU_QUEUE_DEPTH)
        return true;
    struct call call = step->kernel.call;
    for (enum operand role = 0; role < OPERAND_COUNT; role++) {
        struct place place = step->kernel.places[role];
        call.matrices[role] = gpu_matrix(run->arena + (size_t)place.offset, place.ld);
    }
    runner->moved = true;
    return launch(run->gpu, which, &call);
}

/* Returns whether the runner has more to do. */
static bool advance(struct runner *runner) {
    size_t downloads = runner->run->plan.queues[QUEUE_DOWNLOAD].count;
    if (runner->run->gpu->error.happened || runner->steps_done[QUEUE_DOWNLOAD] == downloads)
        return false;
    return advance_uploads(runner) && advance_kernels(runner, QUEUE_COMPUTE_0) &&
           advance_kernels(runner, QUEUE_COMPUTE_1) && advance_downloads(runner);
}

/* The more staging threads there are, the less our help is worth beside a late start of a step. */
static void idle(int64_t *idle_since) {
    int64_t now = clock_ns();
    if (!*idle_since)
        *idle_since = now;
    int64_t waited = now - *idle_since;
    if (waited >= copiers_count() * PATIENCE_NS_PER_COPIER && copiers_help())
        return;
    if (waited < SPIN_NS)
        spin_pause();
    else if (!prefault_help())
        nanosleep(&(struct timespec){0, NAP_NS}, NULL);
}

static void advance_all(struct runner *runners, size_t count) {
    int64_t idle_since = 0;
    for (bool busy = true; busy;) {
        bool moved = busy = false;
        for (size_t i = 0; i < count; i++) {
            runners[i].moved = false;
            busy |= advance(&runners[i]);
            moved |= runners[i].moved;
        }
        if (moved) {
            gate_report_progress();
            idle_since = 0;
        } else {
            idle(&idle_since);
        }
    }
}

static void prefault_output(const struct call *call, const struct steps *downloads) {
    struct matrix c = call->matrices[OPERAND_C];
    /* Wide gaps between columns are not ours to populate. */
    if (copiers_count() == 0 || call_reads_output(call) || c.ld > call->m + call->m / 8)
        return;
    char *end = matrix_at(c, call->type, call->m, call->n - 1);
    bool backwards = downloads->list[0].transfer.region.rect.cols.start >
                     downloads->list[downloads->count - 1].transfer.region.rect.cols.start;
    if (prefault_begin(c.data, (size_t)(end - (char *)c.data), backwards))
        copiers_wake();
}

static struct lane lane_at(size_t index, size_t slots) {
    return (struct lane){
        .chunks = &chunks[index * slots], .first_slot = index * slots, .slots = slots};
}

void pipeline_execute(const struct call *call, struct run *runs, size_t count) {
    struct runner runners[PIPELINE_MOST_RUNS];
    size_t slots = (size_t)min64(MOST_SLOTS_PER_LANE, PIPELINE_MOST_RUNS / (int64_t)count);
    for (size_t i = 0; i < count; i++)
        runners[i] = (struct runner){.call = call,
                                     .run = &runs[i],
                                     .backwards = call->op == OP_TRMM && sided_runs_backwards(call),
                                     .up = lane_at(2 * i, slots),
                                     .down = lane_at(2 * i + 1, slots)};
    prefault_output(call, &runs[0].plan.queues[QUEUE_DOWNLOAD]);
    advance_all(runners, count);

    /* No staging thread may still be in the program's memory when we return. */
    prefault_end();
    for (size_t i = 0; i < STAGING_SLOT_COUNT; i++)
        while (!copy_job_done(&chunks[i].job))
            if (!copiers_help())
                sched_yield();
}
