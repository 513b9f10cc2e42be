#include "shim/host/destination.h"

#include <errno.h>
#include <sys/mman.h>

#include "core/os/malloc_block.h"
#include "core/os/pages.h"
#include "shim/staging/team.h"

struct destination destination_at(const void *first) {
    struct span block = malloc_block_at(first);
    return (struct destination){.block =
                                    block.count >= 2 * HUGE_PAGE_BYTES ? block : (struct span){0}};
}

struct populate_parts {
    struct team_job job;
    struct span addresses;
};

static void populate_part(const struct team_job *job, int part) {
    struct span addresses = ((const struct populate_parts *)job)->addresses;
    pages_populate(span_slice(addresses, part * HUGE_PAGE_BYTES, HUGE_PAGE_BYTES));
}

/* Each thread takes one huge page, since several that fault on the same one would each zero it. */
static void populate_ahead(struct destination *destination, struct span next, int threads) {
    int64_t start = max64(destination->populated_end, round_up(next.start, HUGE_PAGE_BYTES));
    int64_t filled = divide_up(next.start - destination->block.start, HUGE_PAGE_BYTES);
    struct span ahead = span_overlap(
        destination->block, (struct span){start, min64(filled, threads + 1) * HUGE_PAGE_BYTES});
    if (ahead.count == 0 || start >= span_end(next))
        return;
    struct populate_parts parts = {{populate_part, (int)divide_up(ahead.count, HUGE_PAGE_BYTES)},
                                   ahead};
    if (page_is_fresh(start))
        team_run(&parts.job);
    destination->populated_end = span_end(ahead);
}

void destination_prepare(struct destination *destination, struct span next, int threads) {
    if (!span_covers(destination->block, next))
        return;
    int error_number = errno;
    if (!destination->has_advised)
        madvise(pointer_at(destination->block.start), (size_t)destination->block.count,
                MADV_HUGEPAGE);
    destination->has_advised = true;
    if (threads > 0)
        populate_ahead(destination, next, threads);
    errno = error_number;
}
