#include "shim/plan/coverage.h"

#include "core/util/list.h"

// NOLINTNEXTLINE(misc-no-recursion): each level passes over at least one covered rectangle
static bool find_gap(const struct rect *covered, size_t count, struct rect wanted,
                     struct rect *gap) {
    if (rect_is_empty(wanted))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct rect hit = rect_overlap(covered[i], wanted);
        if (rect_is_empty(hit))
            continue;
        /* Whole columns come first, because they copy fastest. */
        const struct rect around[] = {
            {wanted.rows, span_between(wanted.cols.start, hit.cols.start)},
            {wanted.rows, span_between(span_end(hit.cols), span_end(wanted.cols))},
            {span_between(wanted.rows.start, hit.rows.start), hit.cols},
            {span_between(span_end(hit.rows), span_end(wanted.rows)), hit.cols},
        };
        for (size_t j = 0; j < COUNT_OF(around); j++)
            if (find_gap(covered + i + 1, count - i - 1, around[j], gap))
                return true;
        return false;
    }
    *gap = wanted;
    return true;
}

bool coverage_find_gap(const struct coverage *coverage, struct rect wanted, struct rect *gap) {
    return find_gap(coverage->list, coverage->count, wanted, gap);
}

/* Neighbours that form a rectangle are merged, which keeps the list short. */
bool coverage_add(struct coverage *coverage, struct rect gap) {
    for (size_t i = 0; i < coverage->count;) {
        struct rect both = rect_around(coverage->list[i], gap);
        if (rect_area(both) == rect_area(coverage->list[i]) + rect_area(gap)) {
            gap = both;
            coverage->list[i] = coverage->list[--coverage->count];
            i = 0;
        } else {
            i++;
        }
    }
    struct rect *list =
        list_reserve_one(coverage->list, coverage->count, &coverage->capacity, sizeof gap);
    if (!list)
        return false;
    coverage->list = list;
    list[coverage->count++] = gap;
    return true;
}
