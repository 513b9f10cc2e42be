#include "shim/staging/prefault.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

#include "core/os/pages.h"

enum { PIECE_BYTES = HUGE_PAGE_BYTES, MIN_PIECES = 2 };

/* These fields change only while no piece is left and no thread is working on one. */
static struct {
    char *start, *end, *first_piece;
    int64_t pieces;
    bool backwards;
    _Atomic int64_t pieces_left;
    atomic_int helpers;
} range;

static char *align_down(char *address, size_t alignment) {
    return address - (uintptr_t)address % alignment;
}

bool prefault_begin(char *start, size_t bytes, bool backwards) {
    if (bytes < (size_t)MIN_PIECES * PIECE_BYTES || !page_is_fresh((int64_t)(start + bytes / 2)))
        return false;
    range.start = start;
    range.end = start + bytes;
    range.backwards = backwards;
    range.first_piece = align_down(start, PIECE_BYTES);
    range.pieces = (range.end - range.first_piece + PIECE_BYTES - 1) / PIECE_BYTES;
    range.pieces_left = range.pieces;
    return true;
}

/* The kernel checks the advice before it looks at the range. */
bool prefault_is_supported(void) {
    return pages_populate((struct span){0});
}

bool prefault_has_work(void) {
    return range.pieces_left > 0;
}

/* Pieces in progress are probably the last ones taken. A wrong guess only repeats a fault. */
bool prefault_is_past(const char *start, const char *end) {
    int64_t left = range.pieces_left;
    if (left <= 0)
        return true;
    left += range.helpers;
    return range.backwards ? start - range.first_piece >= left * PIECE_BYTES
                           : end - range.first_piece <= (range.pieces - left) * PIECE_BYTES;
}

bool prefault_help(void) {
    if (!prefault_has_work())
        return false;
    range.helpers++;
    int64_t left = range.pieces_left--;
    if (left > 0) {
        char *piece =
            range.first_piece + (range.backwards ? left - 1 : range.pieces - left) * PIECE_BYTES;
        char *start = piece < range.start ? range.start : piece;
        char *end = range.end - piece < PIECE_BYTES ? range.end : piece + PIECE_BYTES;
        pages_populate(span_between((int64_t)start, (int64_t)end));
    }
    range.helpers--;
    return left > 0;
}

void prefault_end(void) {
    range.pieces_left = 0;
    while (range.helpers > 0)
        sched_yield();
}

void prefault_reset_in_child(void) {
    range.pieces_left = 0;
    range.helpers = 0;
}
