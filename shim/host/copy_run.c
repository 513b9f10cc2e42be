#include "shim/host/copy_run.h"

#include "core/os/pages.h"
#include "core/util/clock.h"
#include "shim/host/destination.h"
#include "shim/host/spare_threads.h"
#include "shim/staging/team.h"

enum {
    MIN_LINES = 512,
    MIN_LINES_PER_PART = 256,
    FIRST_WINDOW_LINES = 1 << 16,
    MIN_WINDOW_CALLS = 16, /* the columns of floats that share a cache line */
    LATER_WINDOW_FACTOR = 16,
    MAX_GAP_RATIO = 2, /* of the time between copies to the time in them */
    MIN_FRESH_BYTES = 16 << 20,
    FRESHNESS_INTERVAL_NS = 1000000,
};

/* A run is judged, and the number of threads chosen, after each window of its calls. */
struct window {
    int64_t calls, length;
    int64_t began_ns, copying_ns;
    int threads;
    int64_t late_threads; /* summed over the calls */
};

static _Thread_local struct run {
    struct vector_copy latest;
    int64_t distance; /* between destinations, or 0 after only one call */
    bool is_confirmed;
    int64_t alone_ns; /* for each call, in the latest window that had no threads */
    struct window window;
    struct destination destination;
} run;

static _Thread_local int64_t call_began_ns, next_freshness_check_ns;

/* A library's cblas_dcopy may call dcopy_, and a signal handler may call either. */
static _Thread_local bool is_in_call;

/* A call that began long ago has been left by a signal handler's longjmp. */
static bool is_nested(void) {
    return is_in_call && policy_clock_ns() - call_began_ns < NS_PER_SECOND;
}

static bool continues_run(const struct vector_copy *copy) {
    int64_t distance = (int64_t)copy->to.data - (int64_t)run.latest.to.data;
    bool continues = copy->count == run.latest.count &&
                     copy->element_size == run.latest.element_size &&
                     copy->from.increment == run.latest.from.increment &&
                     copy->to.increment == run.latest.to.increment && distance != 0 &&
                     (run.distance == 0 || distance == run.distance);
    run.distance = distance;
    run.latest = *copy;
    return continues;
}

static int64_t first_window_length(void) {
    return max64(FIRST_WINDOW_LINES / vector_copy_lines(&run.latest), MIN_WINDOW_CALLS);
}

static int threads_for_run(void) {
    return spare_threads(
        (struct team_size){1, vector_copy_lines(&run.latest) / MIN_LINES_PER_PART - 1});
}

static void begin_run(const struct vector_copy *copy) {
    run = (struct run){.latest = *copy, .destination = destination_at(copy->to.data)};
    run.window = (struct window){.length = first_window_length(), .began_ns = call_began_ns};
}

/* Threads that are often late have no core to themselves, whatever the kernel's count said. */
static bool has_gained(const struct window *window) {
    return window->copying_ns <= window->calls * run.alone_ns &&
           2 * window->late_threads <= window->calls * window->threads;
}

static void end_window(int64_t now_ns) {
    const struct window *window = &run.window;
    if (window->threads == 0)
        run.alone_ns = window->copying_ns / window->calls;
    else
        spare_threads_note_outcome(has_gained(window));
    int64_t gaps_ns = now_ns - window->began_ns - window->copying_ns;
    run.is_confirmed = gaps_ns <= MAX_GAP_RATIO * window->calls * run.alone_ns;
    int threads = run.is_confirmed ? threads_for_run() : 0;
    /* After an interruption, a short window lets the threads resume soon. */
    bool is_short = window->threads > 0 && threads == 0;
    run.window =
        (struct window){.length = first_window_length() * (is_short ? 1 : LATER_WINDOW_FACTOR),
                        .began_ns = policy_clock_ns(),
                        .threads = threads};
}

void copy_run_end_timing(void) {
    int64_t now_ns = policy_clock_ns();
    run.window.copying_ns += now_ns - call_began_ns;
    if (++run.window.calls == run.window.length)
        end_window(now_ns);
    is_in_call = false;
}

/*
 * The first copy into the rows of a new matrix faults in all of its huge pages, which takes longer
 * than the rest of the run. So that one is shared before there is any sign of a run.
 */
static bool share_first_touch(const struct vector_copy *copy) {
    struct span addresses = vector_copy_addresses(copy, copy->to);
    if (addresses.count < MIN_FRESH_BYTES || call_began_ns < next_freshness_check_ns)
        return false;
    int64_t middle = addresses.start + copy->count / 2 * (addresses.count / copy->count);
    if (!page_is_fresh(middle)) {
        next_freshness_check_ns = call_began_ns + FRESHNESS_INTERVAL_NS;
        return false;
    }
    int threads = threads_for_run();
    bool is_done = threads > 0 && vector_copy_on_team(copy, threads) != TEAM_IS_BUSY;
    run.window.began_ns = call_began_ns = policy_clock_ns();
    return is_done;
}

static bool fills_memory(const struct vector_copy *copy) {
    return copy->to.increment == 1 && run.distance > 0 &&
           run.distance <= 2 * copy->count * copy->element_size;
}

static bool share_in_run(const struct vector_copy *copy) {
    struct window *window = &run.window;
    if (run.is_confirmed && fills_memory(copy) && host_settings().asks_for_huge_pages)
        destination_prepare(&run.destination, vector_copy_addresses(copy, copy->to),
                            window->threads);
    if (window->threads == 0)
        return false;
    int late = vector_copy_on_team(copy, window->threads);
    if (late == TEAM_IS_BUSY) { /* another thread has a run too, and may keep the team */
        *window = (struct window){.length = window->length, .began_ns = call_began_ns};
        return false;
    }
    window->late_threads += late;
    return true;
}

enum copy_outcome copy_run_offer(const struct vector_copy *copy) {
    if (is_nested() || copy->count < MIN_SHARED_COPY_LENGTH ||
        vector_copy_lines(copy) < MIN_LINES || !vector_copy_is_divisible(copy) ||
        !host_settings().is_enabled)
        return COPY_IGNORED;
    is_in_call = true;
    call_began_ns = policy_clock_ns();
    if (!continues_run(copy)) {
        begin_run(copy);
        is_in_call = !share_first_touch(copy);
        return is_in_call ? COPY_TIMED : COPY_SHARED;
    }
    if (!share_in_run(copy))
        return COPY_TIMED;
    copy_run_end_timing();
    return COPY_SHARED;
}
